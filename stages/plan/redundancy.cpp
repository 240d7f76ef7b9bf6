#include "stages/plan/redundancy.hpp"

#include <cmath>

#include "core/geometry/vec3.hpp"

namespace conestream {

void set_redundancy(RayWeights& weights, const Fan& fan, const Coverage& coverage, double source_deg, int sweep) {
  if (fan.is_half) {
    weights.half_fan_slope = static_cast<float>(fan.long_side_sign(sweep) / std::tan(radians(fan.short_side_deg())));
  }
  weights.confidence = static_cast<float>(coverage.confidence(source_deg, sweep));
  weights.samples_per_tangent = static_cast<float>(RayWeights::kSamples / 2.0 / std::tan(radians(fan.widest_deg)));
  const auto in_other_sweep = [&](double angle) { return fan.sweeps > 1 ? coverage.confidence(angle, 1 - sweep) : 0; };
  for (int sample = 0; sample <= RayWeights::kSamples; ++sample) {
    const double fan_deg = degrees(std::atan((sample - RayWeights::kSamples / 2.0) / weights.samples_per_tangent));
    const double across = opposite_angle(source_deg, fan_deg);
    weights.opposite_confidence[sample] =
        static_cast<float>(coverage.confidence(across, sweep) + in_other_sweep(source_deg));
    weights.alike_confidence[sample] = static_cast<float>(in_other_sweep(across));
  }
}

}  // namespace conestream
