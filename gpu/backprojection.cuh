#pragma once

#include <functional>

#include "gpu/packed_views.cuh"
#include "stages/scan_plan.hpp"

namespace conestream::gpu {

/// Quads are faster until voxels are so coarse that staging them dominates.
CellKind choose_cell(const ScanPlan& plan);

/// Queues the addition of a slot's batch to a volume, but may skip what `finishing` will mask.
using Backprojector =
    std::function<void(const PackedViews& batch, const Finishing& finishing, float* sum, cudaStream_t stream)>;

/// For the slot whose memory `slot` describes. With `portable`, it is the kernel of GPUs without a tensor copy engine.
Backprojector make_backprojector(const ScanPlan& plan, CellKind cell, const PackedViews& slot, int capacity,
                                 bool portable);

}  // namespace conestream::gpu
