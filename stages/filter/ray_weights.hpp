#pragma once

#include <cmath>

#include "core/support/host_device.hpp"
#include "stages/filter/rectification.hpp"

namespace conestream {

/// What each pixel of the virtual detector is multiplied by before filtering: the cosine weight, the redundancy
/// weight, and the view's share of the turn.
///
/// Every line is measured from two sides at most. A ray's redundancy weight is its confidence over the sum of both,
/// and a confidence is that of its source angle times that of its place on the panel.
struct RayWeights {
  static constexpr int kSamples = 128;

  PixelFunction tangent, inward, up;  ///< The ray to a pixel, over the distance to the virtual detector.
  float scale = 0;
  float half_fan_slope = 0;  ///< 1 over the fan's tangent at the overlap's edge, signed. 0 for a centred panel.
  float confidence = 1;
  float samples_per_tangent = 0;
  float opposite_confidence[kSamples + 1] = {};  ///< By the fan angle's tangent, with 0 in the middle.

  CONESTREAM_HD float redundancy(float fan_tangent) const {
    const float sample = fminf(fmaxf(fan_tangent * samples_per_tangent + kSamples / 2.0F, 0), kSamples - 1e-3F);
    const int below = static_cast<int>(sample);
    const float opposite =
        opposite_confidence[below] + (sample - below) * (opposite_confidence[below + 1] - opposite_confidence[below]);
    const float x = fminf(fmaxf(fan_tangent * half_fan_slope, -1), 1), lead = x * (0.75F - 0.25F * x * x);
    const float here = confidence * (0.5F + lead);
    return here > 0 ? here / (here + opposite * (0.5F - lead)) : 0;
  }

  CONESTREAM_HD float at(float column, float row) const {
    const float t = tangent(column, row), n = inward(column, row), z = up(column, row);
    return scale * redundancy(t / n) / sqrtf(t * t + n * n + z * z);
  }
};

}  // namespace conestream
