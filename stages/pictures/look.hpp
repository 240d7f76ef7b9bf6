#pragma once

#include <cmath>

#include "stages/pictures/float3.hpp"

namespace conestream {

/// How Hounsfield units become colour and opacity in a volume rendering.
struct Look {
  static constexpr float kUsualThreshold = 150;
  static constexpr float kRampWidth = 200;  ///< Bone is fully there this far above the threshold.
  static constexpr float kMetal = 2800;     ///< Above the densest bone.

  float threshold = kUsualThreshold;
  bool is_glass = false;  ///< Whether only the outlines of bone are seen.

  CONESTREAM_HD static Float3 metal_colour() { return {0.25F, 0.62F, 1.0F}; }

  /// Thin bone is darker and warmer than dense bone.
  CONESTREAM_HD Float3 bone_colour(float value) const {
    return moved({0.80F, 0.62F, 0.45F}, clamped((value - threshold) / (2 * kRampWidth), 0, 1), {0.18F, 0.32F, 0.39F});
  }

  /// From 0 at the threshold to 1.
  CONESTREAM_HD float presence(float value) const { return clamped((value - threshold) / kRampWidth, 0, 1); }

  /// The mean presence over a step in which the value changes evenly. The presence at either end alone would draw
  /// contour lines on every surface.
  CONESTREAM_HD float mean_presence(float before, float after) const {
    if (std::abs(after - before) < 1) return presence(after);
    const auto integral = [&](float value) {
      const float share = presence(value), beyond = value - threshold - kRampWidth;
      return share * share * kRampWidth / 2 + (beyond > 0 ? beyond : 0);
    };
    return (integral(after) - integral(before)) / (after - before);
  }

  /// Under a lamp above the viewer's left shoulder. `normal` is from Rays::normal_in_view().
  CONESTREAM_HD static Float3 lit(Float3 colour, Float3 normal, float gloss) {
    constexpr float kAmbient = 0.22F;
    const Float3 to_lamp{-0.30F, 0.40F, -0.866F}, halfway{-0.155F, 0.207F, -0.966F};
    float highlight = clamped(dot(normal, halfway), 0, 1);
    for (int squarings = 0; squarings < 5; ++squarings) highlight *= highlight;
    const float diffuse = kAmbient + (1 - kAmbient) * clamped(dot(normal, to_lamp), 0, 1);
    return moved(moved({}, diffuse, colour), gloss * highlight, {1, 1, 1});
  }
};

}  // namespace conestream
