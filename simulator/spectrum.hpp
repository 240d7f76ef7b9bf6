#pragma once

#include <functional>
#include <vector>

namespace conestream {

/// The share of a tube's broad spectrum that passes through water. `integral` is the line integral at kWaterPerMm.
double polychromatic_transmission(double integral);

/// For Corrections::beam_hardening: turns what a spectrum measures back into the line integral.
std::vector<double> water_polynomial(const std::function<double(double)>& transmission = polychromatic_transmission);

}  // namespace conestream
