#pragma once

#include <cmath>

#include "core/support/host_device.hpp"
#include "stages/filter/rectification.hpp"

namespace conestream {

/// What each pixel of the virtual detector is multiplied by before filtering: the cosine weight, the redundancy
/// weight, and the view's share of the turn.
///
/// A line can be measured from two sides, and in each of two sweeps. A ray's redundancy weight is its confidence over
/// the sum for all the rays on its line. A confidence is that of the source's angle times that of the place on the
/// panel. On a half fan, the latter rises from 0 to 1 across the overlap. Another ray on the line then lies either as
/// far to its own panel's long side as this one, which makes it alike, or as far to the short side, which makes it
/// opposite.
struct RayWeights {
  static constexpr int kSamples = 128;

  PixelFunction tangent, inward, up;  ///< The ray to a pixel, over the distance to the virtual detector.
  float scale = 0;
  float outward_slope = 0;   ///< Of the source's path. Moving outwards, it sweeps faster over the rays ahead of it.
  float half_fan_slope = 0;  ///< 1 over the fan's tangent at the overlap's edge, signed. 0 for a centred panel.
  float confidence = 1;
  float samples_per_tangent = 0;
  /// For the other rays' source angles, by this one's fan tangent, with 0 in the middle. Only a second sweep is alike.
  float opposite_confidence[kSamples + 1] = {}, alike_confidence[kSamples + 1] = {};

  CONESTREAM_HD float redundancy(float fan_tangent) const {
    const float sample = fminf(fmaxf(fan_tangent * samples_per_tangent + kSamples / 2.0F, 0), kSamples - 1e-3F);
    const int below = static_cast<int>(sample);
    const auto look_up = [&](const float* table) {
      return table[below] + (sample - below) * (table[below + 1] - table[below]);
    };
    const float opposite = look_up(opposite_confidence);
    if (half_fan_slope == 0) return confidence > 0 ? confidence / (confidence + opposite) : 0;

    const float alike = confidence + look_up(alike_confidence);
    const float x = fminf(fmaxf(fan_tangent * half_fan_slope, -1), 1), lead = x * (0.75F - 0.25F * x * x);
    // Where nothing else measures a line, the short side and the row's extension beyond it take over.
    constexpr float kLastResort = 0.02F;
    const float here = fmaxf(0.5F + lead, kLastResort - opposite), there = fmaxf(0.5F - lead, kLastResort - alike);
    return confidence * here > 0 ? confidence * here / (alike * here + opposite * there) : 0;
  }

  CONESTREAM_HD float at(float column, float row) const {
    const float t = tangent(column, row), n = inward(column, row), z = up(column, row);
    const float fan_tangent = t / n;
    return scale * (1 + outward_slope * fan_tangent) * redundancy(fan_tangent) / sqrtf(t * t + n * n + z * z);
  }
};

}  // namespace conestream
