#pragma once

#include <array>
#include <cmath>
#include <vector>

#include "stages/physics/spectrum.hpp"
#include "stages/scatter/arithmetic.hpp"

namespace conestream::scatter {

/// Fat, water, cortical bone, titanium and steel. A voxel is a mix of the two that its value lies between.
constexpr int kMaterials = 5;

/// A photon's energy is one of a ladder of levels, 3% apart. Below the first it is absorbed.
constexpr int kLevelsPerOctave = 24;
constexpr double kLowestKev = 8;
inline double kev_of(double level) { return kLowestKev * std::exp2(level / kLevelsPerOctave); }
inline double level_of(double kev) { return kLevelsPerOctave * std::log2(kev / kLowestKev); }

/// The sizes of the tables by angle. An angle is given by its `turn`, which is 1 less its cosine.
constexpr int kQuantiles = 64, kAngles = 128;

/// Which of kAngles a turn falls in. They are evenly spaced in the sine of half the angle.
CONESTREAM_HD int angle_index(float turn) {
  return static_cast<int>(lesser(sqrtf(greater(turn, 0) / 2) * kAngles, kAngles - 1));
}

/// A voxel attenuates by `value` times its value plus `hardness` times its hardness. Its value is its attenuation at
/// kReferenceKev, and its hardness is the part of that which changes with energy as bone's does, and not as water's.
struct Attenuation {
  float value = 0, hardness = 0;
};

/// What matter and the panel do to photons of one energy.
struct Level {
  float kev = 0;
  Attenuation attenuation;
  Attenuation per_turn, per_turn_squared;  ///< How it grows as scattering takes energy from the photon.
  float per_mm[kMaterials] = {};
  float survival[kMaterials] = {};  ///< The share of collisions that do not absorb the photon.
  float panel_depth = 0;            ///< The panel's optical depth, for a photon that falls squarely on it.

  /// How much more the panel takes from a photon that falls on it at an angle.
  CONESTREAM_HD float oblique_gain(float cosine) const {
    return (1 - transmission(panel_depth / cosine)) / (1 - transmission(panel_depth));
  }
};

struct Deflection {
  float turn = 0, levels_lost = 0;
};

/// The materials' values and hardnesses, in rising order.
std::array<Attenuation, kMaterials> material_knots();

/// Bound Compton and Rayleigh scattering as one process, which takes the mean of their energy losses at each angle.
struct CrossSections {
  std::vector<Level> levels;
  std::vector<double> responses;  ///< The panel's, to each level.

  /// These have a row for each level and material, in that order.
  std::vector<Deflection> deflections;  ///< Rows of kQuantiles + 1, between which all intervals are equally likely.
  std::vector<float> signals;           ///< Rows of kAngles: the keV for the panel, per steradian and collision.

  /// Adds levels until there are `count`, and fits the tables to the spectrum's panel.
  void prepare(int count, const Spectrum& spectrum);

 private:
  void add_level();

  std::vector<float> compton_, rayleigh_;  // Rows of kAngles: photons per steradian and collision.
};

}  // namespace conestream::scatter
