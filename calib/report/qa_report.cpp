#include "calib/report/qa_report.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "calib/qa/profile.hpp"

namespace conestream {
namespace {

std::string limits_text(const qa::Limit& limit) {
  if (limit.least && limit.most) return fmt::format("{:g} to {:g}", *limit.least, *limit.most);
  if (limit.least) return fmt::format("at least {:g}", *limit.least);
  return limit.most ? fmt::format("at most {:g}", *limit.most) : "";
}

std::string result_text(const qa::Check& check) {
  if (!check.value) return "FAILED: not measured";
  if (!check.is_within_limits()) return "FAILED: out of limits";
  if (!check.is_near_baseline()) return "FAILED: changed";
  return check.is_judged() ? "passed" : "";
}

std::string verdict_text(const qa::Assessment& assessment) {
  const auto judged = std::ranges::count_if(assessment.checks, &qa::Check::is_judged);
  if (const std::size_t failed = assessment.failed_keys().size(); failed > 0) {
    const auto unmade = std::ranges::count_if(assessment.checks, [](const qa::Check& check) { return !check.value; });
    return fmt::format("FAILED {} of {} checks{}", failed, judged,
                       unmade > 0 ? fmt::format(", of which {} could not be made", unmade) : "");
  }
  std::vector<std::string_view> omitted;
  omitted.reserve(assessment.analysis.omissions.size());
  for (const qa::Omission& omission : assessment.analysis.omissions) omitted.emplace_back(omission.what);
  if (omitted.empty()) return fmt::format("Passed all {} checks", judged);
  return fmt::format("Passed the {} checks that were made. Not measured: {}", judged, fmt::join(omitted, ", "));
}

void list_checks(Report& report, const qa::Assessment& assessment) {
  std::vector<Report::Row> rows{{{"Measure", "Value", "Unit", "Limits", "Result"}}};
  const auto add_baseline = [&](const std::string& text) {
    if (assessment.baseline) rows.back().cells.insert(rows.back().cells.end() - 1, text);
  };
  add_baseline("Baseline");
  for (const qa::Check& check : assessment.checks) {
    const qa::MeasureKind& kind = *check.kind;
    const auto number = [&](std::optional<double> value) {
      return value ? fmt::format("{:.{}f}", *value, kind.decimals) : "";
    };
    rows.push_back({{std::string(kind.title), number(check.value), std::string(kind.unit), limits_text(check.limit),
                     result_text(check)},
                    !check.has_passed()});
    add_baseline(number(check.baseline) + (check.allowed_change ? " +/- " + number(check.allowed_change) : ""));
  }
  report.results(std::move(rows));
}

/// A plot of one curve also gets the baseline's.
Plot beside_baseline(const qa::Graph& graph, const std::optional<qa::Baseline>& baseline) {
  Plot plot = graph.plot;
  if (!baseline || plot.curves.size() > 1 || !baseline->plots.contains(graph.key)) return plot;
  const Plot& earlier = baseline->plots.at(graph.key);
  qa::Profile profile{earlier.x, earlier.curves.front().y};
  if (profile.x.front() > profile.x.back()) {
    std::ranges::reverse(profile.x);
    std::ranges::reverse(profile.y);
  }
  if (std::ranges::adjacent_find(profile.x, std::greater_equal()) != profile.x.end()) return plot;
  plot.curves.front().name = "now";
  Curve& curve = plot.curves.emplace_back(Curve{"baseline"});
  for (const double x : plot.x) curve.y.push_back(profile.at(x));
  return plot;
}

}  // namespace

Report report_on(const qa::Assessment& assessment, std::string_view source) {
  const qa::Analysis& analysis = assessment.analysis;
  Report report("Quality assurance");
  report.verdict(assessment.failed_keys().empty(), verdict_text(assessment));
  if (!source.empty()) report.fact("Volume", "{}", source);
  report.fact("Voxels", "{:.3g} mm wide, in slices {:.3g} mm apart", analysis.pixel_mm, analysis.slice_mm);
  report.fact("Phantom", "{}{}", analysis.phantom, analysis.is_reversed ? ", turned end for end" : "");
  const auto tenths = [](double value) { return std::round(10 * value) / 10 + 0.0; };  // Never "-0.0".
  const Vec3 center{tenths(analysis.center_mm.x), tenths(analysis.center_mm.y), tenths(analysis.center_mm.z)};
  report.fact("Place", "at {:.1f}, {:.1f}, {:.1f} mm, tilted by {:.1f} degrees{}", center.x, center.y, center.z,
              analysis.tilt_deg,
              analysis.roll_deg ? fmt::format(" and rolled by {:.1f}", tenths(*analysis.roll_deg)) : "");
  if (!analysis.modules.empty()) report.fact("Modules", "{}", fmt::join(analysis.modules, ", "));
  for (const auto& [what, why] : analysis.omissions) report.fact("Not measured", "{}: {}", what, why);
  for (const std::string& warning : analysis.warnings) report.warn("{}", warning);
  list_checks(report, assessment);
  for (const auto& [caption, hounsfield, black, white] : analysis.pictures) {
    report.picture(caption, GreyScale{black, white}(hounsfield));
  }
  for (const qa::Graph& graph : analysis.graphs) {
    report.plot(graph.caption, beside_baseline(graph, assessment.baseline));
  }
  return report;
}

}  // namespace conestream
