#pragma once

#include <functional>
#include <vector>

namespace conestream {

/// Gives the same number of residuals at every call, and no fewer than there are unknowns.
using Residuals = std::function<std::vector<double>(const std::vector<double>& unknowns)>;

/// The unknowns near `start` with the least sum of squared residuals, by Levenberg-Marquardt.
/// They should be in units, such as mm and degrees, in which 1e-5 is a small change.
std::vector<double> fit_nonlinear(const Residuals& residuals, const std::vector<double>& start);

/// The standard deviation of each fitted unknown, if each residual has one of 1.
std::vector<double> standard_errors(const Residuals& residuals, const std::vector<double>& fitted);

/// The weight that makes least squares minimise the Cauchy loss. `deviations` is a residual over its usual size.
inline double cauchy_weight(double deviations) {
  constexpr double kScale = 2.5;
  return 1 / (1 + deviations * deviations / (kScale * kScale));
}

}  // namespace conestream
