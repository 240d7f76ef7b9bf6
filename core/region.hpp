#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/mask.hpp"

namespace conestream {

/// Both ends are included, and may be infinite. NaN is outside every range.
struct ValueRange {
  double lower = 0, upper = 0;
};

/// Needs at least one seed of either kind, and either `range` or `tolerance`.
struct GrowRequest {
  std::vector<Index3> seeds;
  std::vector<Vec3> seeds_mm;  ///< In the world. Each stands for the voxel that it lies in.
  std::optional<ValueRange> range;
  std::optional<double> tolerance;  ///< The range reaches this far below the lowest seed and above the highest.
  int connectivity = 6;             ///< Neighbours share a face (6), also an edge (18), or also a corner (26).
  std::optional<Box> box;           ///< Limits the search. Any part beyond the volume is ignored.
  std::optional<std::array<Vec3, 2>> box_mm;  ///< In place of `box`: two opposite corners in the world.
  /// Rival seeds, in the same two forms. The region is then only what the seeds win from them.
  std::vector<Index3> against;
  std::vector<Vec3> against_mm;
  std::optional<double> fill_mm;  ///< Closes gaps up to this wide, and fills the cavities behind them.
};

/// Every voxel in the range that is connected to a seed, less those that a rival wins. It is never empty.
struct Region {
  Mask mask;         ///< Where the volume lies.
  ValueRange range;  ///< As asked for, or as the tolerance made it.
  std::uint64_t voxel_count = 0;
  double millilitres = 0;
  double mean = 0, deviation = 0;  ///< Of the voxels' values. The deviation divides by their number.
  Box bounds;
  Vec3 centroid;  ///< In voxel indices.
  Vec3 centroid_mm;
  /// Either usually means a leak. A face of the box that is also the volume's counts as the volume's edge.
  bool touches_edge = false, touches_box = false;
};

}  // namespace conestream
