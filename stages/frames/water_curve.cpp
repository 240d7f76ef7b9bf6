#include "stages/frames/water_curve.hpp"

#include <fmt/format.h>

#include <cmath>
#include <optional>

#include "core/scan/findings.hpp"
#include "core/setup/corrections.hpp"

namespace conestream {
namespace {

/// `calibrate water` fits up to four terms, and scales them so that the cylinder's largest line integral stays as it
/// is. A hardening beam makes the curve start below that, so the range is where it first gives back what it is given.
std::optional<double> calibrated_range(const std::vector<double>& polynomial) {
  constexpr double kStep = 1e-3, kThinnest = 0.1, kThickest = 11;
  if (polynomial.size() < 2 || polynomial.size() > 4 || polynomial[0] <= 0 || polynomial[0] >= 1) return std::nullopt;
  for (int step = 0; step * kStep < kThickest; ++step) {
    const double integral = step * kStep;
    double ratio = 0;
    for (int term = 0; term < std::ssize(polynomial); ++term) ratio += polynomial[term] * std::pow(integral, term);
    if (ratio >= 1) return integral >= kThinnest ? std::optional(integral) : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace

WaterCurve water_curve_of(const Corrections& corrections) {
  const std::vector<double>& polynomial = corrections.beam_hardening;
  const std::optional<double> range =
      corrections.beam_hardening_range ? corrections.beam_hardening_range : calibrated_range(polynomial);
  WaterCurve curve{.terms = static_cast<int>(polynomial.size())};
  if (range) curve.range = static_cast<float>(*range);
  for (int term = 0; term < curve.terms; ++term) {
    curve.coefficients[term] = static_cast<float>(polynomial[term]);
    if (range) curve.last_slope += static_cast<float>((term + 1) * polynomial[term] * std::pow(*range, term));
  }
  return curve;
}

void report_water_curve(const Corrections& corrections, Findings& findings) {
  const WaterCurve curve = water_curve_of(corrections);
  if (curve.terms == 0) return;
  std::string text = "beam hardening was corrected with the water curve";
  if (curve.range < WaterCurve::kNoRange) {
    text += fmt::format(", which goes on as a straight line past a line integral of {:.3g}", curve.range);
    if (!corrections.beam_hardening_range) text += ". corrections.beam_hardening_range can state another";
  }
  findings.add(Severity::correction, "beam_hardening", text);
}

}  // namespace conestream
