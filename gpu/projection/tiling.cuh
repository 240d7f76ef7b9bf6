#pragma once

#include <array>
#include <vector>

#include "gpu/projection/footprint.cuh"
#include "stages/plan/scan_plan.hpp"
#include "stages/projection/view_rays.hpp"

namespace conestream::gpu {

/// What decides the kernel and its shared memory.
struct BackprojectionShape {
  static constexpr int kSampleViews = 24;

  std::array<int, 3> size;
  int slab_slices;
  int steps;  ///< How many tiles to look at along each axis. Without a mask, the corners have the largest footprints.
  Finishing finishing;
  std::vector<VoxelProjection> projections;  ///< Of the whole grid, in a sample of the views.

  BackprojectionShape(const ScanPlan& plan);  // NOLINT(google-explicit-constructor): a plan is one.
  BackprojectionShape(const Grid& grid, const ViewGroup& upright);
};

/// The cell, the tile's depth and the shared memory with which a shape is backprojected.
struct Tiling {
  /// The shared memory that a block needs beside its stages.
  static constexpr int kStaticBytes = 5632;

  std::array<int, 3> size{};  ///< Of a slab.
  CellKind cell = CellKind::quad;
  int depth = 0, staging_bytes = 0;
  SizeClasses pitches;  ///< Those that keep a warp's cells in different banks.
  /// The range of sizes of a sample of footprints, along the lines. What the sample missed still comes out right.
  Footprint smallest = Footprint::too_large(), largest{0, 0, 1, 1};

  PackedViews views_of(int columns, int rows) const;
};

/// The one that should be quickest on the calling thread's GPU.
Tiling choose_tiling(const BackprojectionShape& shape);

}  // namespace conestream::gpu
