#include "pipeline/stream/measured_scan.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/setup.hpp"

namespace conestream {

void report_voltages(MeasuredScan& scan) {
  constexpr double kHarmless = 1.03, kTolerable = 1.1;
  const std::vector<SpectrumLine>& spectrum = scan.setup->beam.spectrum;
  std::vector<double> voltages;
  for (const MeasuredFrame& frame : scan.frames) {
    if (frame.kv) voltages.push_back(*frame.kv);
  }
  if (spectrum.empty() || voltages.empty()) return;
  const auto [least, most] = std::ranges::minmax(voltages);
  // A spectrum of a few lines may end well below its tube's voltage, but none ends above it.
  const double top_kev = std::ranges::max(spectrum, {}, &SpectrumLine::kev).kev;
  const double mismatch = std::max(most, top_kev) / least;
  if (mismatch <= kHarmless) return;
  const std::string stated = least == most ? fmt::format("{:g}", least) : fmt::format("{:g} to {:g}", least, most);
  scan.findings.add(mismatch <= kTolerable ? Severity::warning : Severity::degraded, "kv_ignored",
                    fmt::format("the frames state {} kV, but beam.spectrum, which reaches {:g} keV, was used for all. "
                                "Give beam.kv and beam.filtration in its place",
                                stated, top_kev));
}

bool is_to_be_refined(const Setup& setup, const Findings& quick) {
  if (quick.status() == ScanStatus::failed) return false;
  const bool is_beyond_fdk = std::ranges::any_of(quick.all(), &Finding::is_cured_by_refinement);
  return setup.refine.enabled.value_or(setup.beam.is_stated() || is_beyond_fdk);
}

}  // namespace conestream
