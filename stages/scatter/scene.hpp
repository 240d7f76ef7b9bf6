#pragma once

#include <cstdint>

#include "stages/frames/open_field.hpp"
#include "stages/scatter/body.hpp"
#include "stages/scatter/cross_sections.hpp"

/// All that the back ends read while they follow photons. docs/scatter.md has the method.
namespace conestream::scatter {

/// A collision sends rays to a lattice on the panel, which is shifted at random. The shift falls in one of some
/// groups, and each ray of each group has its own bin. Together the bins tile the panel.
constexpr int kRaysAcross = 4, kRays = kRaysAcross * kRaysAcross;
constexpr int kGroupsAcross = 6, kGroups = kGroupsAcross * kGroupsAcross;
constexpr int kBinsAcross = kRaysAcross * kGroupsAcross, kBins = kRays * kGroups;

/// Signal is tallied by the band of energy in which its photon left the tube, so that one run serves any spectrum.
constexpr int kLevelsPerBand = 4;

/// The first collisions of a photon from the tube, on average. They share the cost of its flight.
constexpr int kCollisionsPerPhoton = 2;

/// Tallies are integers, whose sum does not depend on their order. This is the integer for 1.
constexpr float kTallyScale = 1 << 20;

/// Part of the panel, in shares of its width and height.
struct Window {
  float left = 0, top = 0, width = 0, height = 0;
};

/// A view for which photons are followed, in the body's coordinates.
struct KeyView {
  Float3 source;
  Float3 corner, across, down;  ///< The panel's first corner and its two sides.
  Float3 normal;                ///< Points away from the source.
  float area = 0;
  OpenField lit;
  Window aim;                ///< Holds all of the lit field that the body can shade.
  float usual_distance = 0;  ///< From the body to the panel. It brings importances and tallies near to 1.
  float boost = 1;           ///< The weight of the tube's photons, which sets how many collisions each makes.

  CONESTREAM_HD Float3 on_panel(float x, float y) const { return corner + x * across + y * down; }

  /// The panel's solid angle from a point is about its area over the square of this, even from close by.
  CONESTREAM_HD float effective_distance(Float3 point) const {
    const Float3 way = on_panel(0.5F, 0.5F) - point;
    return sqrtf(dot(way, way) + area / (2 * std::numbers::pi_v<float>));
  }
};

/// How hard it is to reach the panel from one place. It only guides the sampling, so an error in it adds noise but no
/// bias.
struct Outlook {
  float depth = 0;       ///< Optical, at the scene's usual level.
  float remoteness = 0;  ///< The logarithm of how much smaller than usual the panel looks.
};

/// Blocks of voxels that share an Outlook. Their sides are powers of two.
struct Cells {
  int shift_x = 0, shift_y = 0, shift_z = 0;
  int columns = 0, rows = 0, count = 0;

  CONESTREAM_HD int of_voxel(int i, int j, int k) const {
    return (i >> shift_x) + columns * ((j >> shift_y) + rows * (k >> shift_z));
  }
};

/// One level of the tube's spectrum.
struct Emission {
  float share_below = 0;  ///< Of the signal in air. Levels are drawn by these shares.
  float photons = 0;      ///< For each keV of signal.
};

struct Scene {
  Body body;
  float step_mm = 0;             ///< Between the samples along a ray, at most.
  float knots[kMaterials] = {};  ///< The materials' values.

  const Level* levels = nullptr;
  const Deflection* deflections = nullptr;
  const float* signals = nullptr;
  const Emission* emissions = nullptr;
  int level_count = 0;
  int usual_level = 0;            ///< Of the photons that get through a body.
  float usual_stopped_share = 1;  ///< The share of that energy which the panel takes.

  const KeyView* keys = nullptr;
  int key_count = 0;
  int columns = 0, rows = 0;  ///< The panel's.

  Cells cells;
  const Outlook* outlooks = nullptr;  ///< Each key's cells.

  CONESTREAM_HD int band_count() const { return (level_count + kLevelsPerBand - 1) / kLevelsPerBand; }
  CONESTREAM_HD int tallies_per_key() const { return band_count() * kBins; }
};

}  // namespace conestream::scatter
