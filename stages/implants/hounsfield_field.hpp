#pragma once

#include <vector>

#include "core/volume.hpp"

namespace conestream {

constexpr double kAirHu = -1000;

/// Metal is at least this bright, even as a thin wire in an uncorrected volume. The densest bone is darker.
constexpr double kLeastMetalHu = 2300;

struct BrightSpot {
  Vec3 at;
  double value = 0;
};

/// A volume in host memory as Hounsfield units at any point of the world, whatever its grid, type and unit.
class HounsfieldField {
 public:
  HounsfieldField(Volume volume, bool hounsfield);

  /// Interpolated. It is air outside the volume, and beside a voxel that is not finite.
  double at(Vec3 point) const;

  /// The brightest voxel of each small block that may hold metal, in the order of memory.
  std::vector<BrightSpot> bright_spots() const;

  /// How far a voxel reaches along a unit direction, in mm.
  double voxel_along(Vec3 direction) const;
  double smallest_voxel() const { return smallest_voxel_; }
  double largest_voxel() const { return largest_voxel_; }

 private:
  Volume volume_;
  double (*interpolate_)(const Volume&, Vec3 index);
  std::array<Vec3, 3> to_index_;  ///< The rows of the inverse of the grid's steps.
  double smallest_voxel_ = 0, largest_voxel_ = 0;
  double scale_ = 1, offset_ = 0;
};

}  // namespace conestream
