#pragma once

#include <functional>

#include "gpu/projection/packed_views.cuh"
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

/// Quads are faster until voxels are so coarse that staging them dominates.
CellKind choose_cell(const BackprojectionShape& shape);

/// The voxels that a batch goes into. What `finishing` will mask may be skipped.
struct Target {
  float* sum;
  Finishing finishing;
  Span slices;           ///< From the start of a tile to the end of one, or of the slab.
  bool is_last = false;  ///< Applies `finishing` in the same pass. The batch may then be empty.
};

/// Queues the addition of a slot's batch.
using Backprojector = std::function<void(const PackedViews& batch, const Target& target, cudaStream_t stream)>;

/// For the slot whose memory `slot` describes. With `portable`, it is the kernel of GPUs without a tensor copy engine.
Backprojector make_backprojector(const BackprojectionShape& shape, CellKind cell, const PackedViews& slot, int capacity,
                                 bool portable);

}  // namespace conestream::gpu
