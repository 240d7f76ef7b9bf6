#pragma once

#include <span>
#include <vector>

#include "stages/steps/elements.hpp"

/// Beam hardening by two numbers a voxel.
///
/// Each material attenuates as water does, scaled to its own value at 70 keV, plus some multiple of what bone has
/// beyond that. The multiple is its hardness. It is 0 for water, and bone's own attenuation for bone. Titanium and
/// steel fit the same form. So a ray's signal follows from two line integrals, of attenuation and of hardness.
namespace conestream {

class Material;
class Spectrum;

/// Per mm.
double hardness_of(const Material& material);

/// A voxel's hardness from its attenuation. It is taken for a mix of the two materials whose values are on either side:
/// lung, fat, water, cortical bone and titanium.
struct HardnessCurve {
  static constexpr int kKnots = 4;

  float knots[kKnots] = {};  ///< Attenuations, rising.
  float bends[kKnots] = {};  ///< How the slope changes at each. It starts at 0.

  static HardnessCurve of_tissues();

  CONESTREAM_HD float operator()(float attenuation) const {
    float hardness = 0;
    for (int knot = 0; knot < kKnots; ++knot) hardness += bends[knot] * greater(attenuation - knots[knot], 0);
    return hardness;
  }

  /// Between water and bone.
  CONESTREAM_HD float bone_slope() const { return bends[0] + bends[1] + bends[2]; }
};

/// The logarithm of a ray's primary signal, by its attenuation, its hardness and the tube's voltage.
struct HardeningTable {
  static constexpr int kAttenuations = 384, kHardnesses = 96;

  struct Reading {
    float integral;  ///< What the panel measures: minus the logarithm of the signal over that in air.
    float slope;     ///< By the attenuation.
  };

  Elements values;  ///< By attenuation, hardness and spectrum.

  /// `values` for these spectra.
  static std::vector<float> tabulate(std::span<const Spectrum> spectra);

  /// `spectrum` may lie between two.
  CONESTREAM_HD Reading read(float attenuation, float hardness, float spectrum) const {
    const Between y(row_of(hardness), kHardnesses), z(spectrum, values.size[2]);
    const int column =
        clamp_index(static_cast<int>(lesser(attenuation / kAttenuationStep, kAttenuations)), kAttenuations - 1);
    const float low = at(column, y, z), slope = (at(column + 1, y, z) - low) / kAttenuationStep;
    return {low + slope * (attenuation - column * kAttenuationStep), slope};
  }

  /// How much attenuation a unit of hardness passes for, on a ray with this much of water.
  float hardness_worth(float attenuation, float spectrum) const;

 private:
  static constexpr float kAttenuationStep = 1.0F / 16;
  // The rows lie close together for soft tissue, and ever further apart for metal.
  static constexpr float kRowOfWater = 15, kRowsPerHardness = 20, kCrowding = 0.25F;

  CONESTREAM_HD static float row_of(float hardness) {
    return kRowOfWater + kRowsPerHardness * hardness / (1 + kCrowding * greater(hardness, 0));
  }

  CONESTREAM_HD float at(int column, Between y, Between z) const {
    const float first = mix(values(column, y.low, z.low), values(column, y.high, z.low), y.share);
    if (z.share == 0) return first;
    return mix(first, mix(values(column, y.low, z.high), values(column, y.high, z.high), y.share), z.share);
  }
};

}  // namespace conestream
