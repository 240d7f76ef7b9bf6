#pragma once

#include "core/setup/fwd.hpp"
#include "core/setup/term_counts.hpp"
#include "core/support/host_device.hpp"

namespace conestream {

class Findings;

/// Undoes beam hardening. It is a polynomial up to the line integral to which it was fitted. Beyond that a polynomial
/// soon runs wild, so it goes on as its tangent.
struct WaterCurve {
  static constexpr float kNoRange = 1e30F;

  int terms = 0;
  float coefficients[kMaxBeamHardeningTerms] = {};  ///< Of p, p^2 and so on.
  float range = kNoRange, last_slope = 0;

  CONESTREAM_HD float operator()(float integral) const {
    if (terms == 0) return integral;
    const float fitted = integral < range ? integral : range;
    float sum = 0;
    for (int term = kMaxBeamHardeningTerms - 1; term >= 0; --term) sum = (sum + coefficients[term]) * fitted;
    return sum + last_slope * (integral - fitted);
  }
};

/// A curve that states no range, but has the form that `calibrate water` gives it, shows its range by that form.
WaterCurve water_curve_of(const Corrections& corrections);

void report_water_curve(const Corrections& corrections, Findings& findings);

}  // namespace conestream
