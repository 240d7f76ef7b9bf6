#include "simulator/noise.hpp"

#include <cmath>
#include <numbers>

namespace conestream {

const Noise::Quantiles& Noise::half_variance_quantiles() {
  static const Quantiles table = [] {
    Quantiles quantiles{};
    for (int index = 0; index < kQuantiles; ++index) {
      // With a variance of one half the distribution is (1 + erf x) / 2. Newton's method from 0 never overshoots.
      const double target = (2.0 * index + 1) / kQuantiles - 1;
      double x = 0;
      for (int step = 0; step < 16; ++step)
        x += (target - std::erf(x)) * std::exp(x * x) / 2 / std::numbers::inv_sqrtpi;
      quantiles[index] = static_cast<float>(x);
    }
    return quantiles;
  }();
  return table;
}

}  // namespace conestream
