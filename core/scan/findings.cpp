#include "core/scan/findings.hpp"

#include <algorithm>
#include <utility>

#include "core/log.hpp"

namespace conestream {

std::string_view name_of(ScanStatus status) {
  constexpr std::string_view names[] = {"complete", "degraded", "failed"};
  return names[static_cast<int>(status)];
}

std::string_view name_of(Severity severity) {
  constexpr std::string_view names[] = {"correction", "warning", "degraded", "failed"};
  return names[static_cast<int>(severity)];
}

bool Finding::is_cured_by_refinement() const {
  return code == "truncated_rows" || code == "object_in_unmeasured_rays" || code == "approximate_orbit";
}

void Findings::add(Severity severity, std::string code, std::string text) {
  all_.push_back({severity, std::move(code), std::move(text)});
}

void Findings::add(const Findings& more) { all_.insert(all_.end(), more.all_.begin(), more.all_.end()); }

ScanStatus Findings::status() const {
  const auto has = [&](Severity severity) { return std::ranges::count(all_, severity, &Finding::severity) > 0; };
  if (has(Severity::failed)) return ScanStatus::failed;
  return has(Severity::degraded) ? ScanStatus::degraded : ScanStatus::complete;
}

std::string Findings::failure() const {
  const auto found = std::ranges::find(all_, Severity::failed, &Finding::severity);
  return found == all_.end() ? "" : found->text;
}

std::vector<std::string> Findings::warnings() const {
  std::vector<std::string> texts;
  for (const Finding& finding : all_) {
    if (finding.severity == Severity::warning) texts.push_back(finding.text);
    if (finding.severity == Severity::degraded) texts.push_back("the volume is degraded: " + finding.text);
  }
  return texts;
}

void Findings::log(std::string_view prefix) const {
  for (const Finding& finding : all_) {
    if (finding.severity == Severity::correction) logging::info("{}{}", prefix, finding.text);
  }
  for (const std::string& warning : warnings()) logging::warning("{}{}", prefix, warning);
}

}  // namespace conestream
