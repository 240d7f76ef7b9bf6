#pragma once

#include "core/mask.hpp"
#include "core/setup.hpp"
#include "pipeline/refine/views/scan_shape.hpp"

namespace conestream {

/// The sizes at which a scan is refined.
struct FinePlan {
  FinePlan(const Setup& setup, const ScanShape& shape);

  int binning = 1;      ///< Pixels that are much finer than the voxels are merged, by this many each way.
  double grain_mm = 0;  ///< A merged pixel's shadow at the axis.
  Grid grid;            ///< The user's voxels that are in the field, and a few more on every side.
  Index3 first{};       ///< Where that starts in the user's grid.
  Filter filter;        ///< With the merged pixels, it is about as sharp as the user's.

  /// The FDK of a volume's projections gives that volume back, but with too few views it gives fine patterns along
  /// their rays back many times over. This is how many.
  double sparseness = 0;

  Vec3 metal_reach;  ///< In voxels: how far metal's blur and halo reach from its surface.

  /// The finest detail that both the pixels and the voxels resolve, in voxels along each axis.
  Vec3 grain_in_voxels() const;

  /// The deviation in the first volume, per mm, that line integrals of this variance cause.
  double noise_for(double variance, int views) const;
};

}  // namespace conestream
