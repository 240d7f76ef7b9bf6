#pragma once

#include "gpu/projection/backprojection.cuh"
#include "gpu/projection/staged_line.cuh"
#include "gpu/projection/voxel_tile.cuh"

/// What a thread of any backprojection kernel does with its column of voxels. Its sums are in the batch's scale.
namespace conestream::gpu {

struct BackprojectionJob {
  Target target;
  int3 size;
  ProjectedViews views;
};

/// From a view's own scale to the batch's.
__device__ inline float gain_of(const PackedViews& views, int view) {
  return half_range_scale(views.peaks[kMostBatchViews]) * reciprocal(half_range_scale(views.peaks[view]));
}

/// A cell's two columns, part of the way to the next row, in single precision.
__device__ inline float2 exactly_between_rows(const QuadCell* cell, int, float fraction) {
  const uint2 bits = __ldg(reinterpret_cast<const uint2*>(cell));
  const float2 bases = __half22float2(reinterpret_cast<const half2&>(bits.x));
  const float2 slopes = __half22float2(reinterpret_cast<const half2&>(bits.y));
  return {bases.x + slopes.x * (1 + fraction / 4), bases.y + slopes.y * (1 + fraction / 4)};
}

__device__ inline float2 exactly_between_rows(const PairCell* cell, int pitch, float fraction) {
  const float2 above = __half22float2(__ldg(&cell->values)), below = __half22float2(__ldg(&cell[pitch].values));
  return {above.x + fraction * (below.x - above.x), above.y + fraction * (below.y - above.y)};
}

/// Adds a view straight from global memory, to the column that starts at `first`.
template <class Cell, int kDepth>
__device__ __forceinline__ void add_unstaged(const ProjectedViews& views, int view, int3 first, int depth,
                                             float (&sums)[kDepth]) {
  const ColumnShadow shadow = shadow_of(views.projections[view], first.x, first.y, first.z);
  const SplitFloat x(fminf(fmaxf(shadow.column + PackedViews::kBorderColumns, 0), views.width - 1));
  const float weight = shadow.weight * gain_of(views, view), right = x.fraction * weight, left = weight - right;
  const int column_stride = kIsByColumns<Cell> ? views.height : 1, row_stride = kIsByColumns<Cell> ? 1 : views.width;
  const Cell* const cells = views.view<const Cell>(view) + x.whole * column_stride;
#pragma unroll
  for (int k = 0; k < kDepth; ++k) {
    if (k % Tile::kDepthStep == 0 && k >= depth) break;
    const SplitFloat y(fminf(fmaxf(shadow.row + PackedViews::kBorderRows + shadow.row_step * k, 0), views.height - 2));
    const float2 values = exactly_between_rows(cells + y.whole * row_stride, row_stride, y.fraction);
    sums[k] += left * values.x + right * values.y;
  }
}

/// Writes a column's sums to the volume: by add(), or in the last pass by load() and then finish().
template <int kDepth>
struct VoxelColumn {
  float* voxels;
  std::size_t slice;
  int depth;  ///< Within the volume.
  float before[kDepth];

  __device__ VoxelColumn(const BackprojectionJob& job, int3 first, int most_depth)
      : slice(static_cast<std::size_t>(job.size.x) * job.size.y),
        depth(first.x < job.size.x && first.y < job.size.y ? min(job.size.z - first.z, most_depth) : 0) {
    voxels = job.target.sum + first.z * slice + static_cast<std::size_t>(first.y) * job.size.x + first.x;
  }

  __device__ void load() {
#pragma unroll
    for (int k = 0; k < kDepth; ++k) before[k] = k < depth ? voxels[k * slice] : 0;
  }

  __device__ static float unscale(const PackedViews& views) {
    return views.count > 0 ? reciprocal(half_range_scale(views.peaks[kMostBatchViews])) : 0;
  }

  /// No other thread has these voxels. The add is atomic only because the thread then need not wait for a load.
  __device__ void add(const BackprojectionJob& job, const float (&sums)[kDepth]) const {
    const float scale = unscale(job.views);
#pragma unroll
    for (int k = 0; k < kDepth; ++k) {
      if (k < depth) atomicAdd(voxels + k * slice, sums[k] * scale);
    }
  }

  /// Adds the sums to what was loaded, and masks and scales the result.
  __device__ void finish(const BackprojectionJob& job, int3 first, const float (&sums)[kDepth]) const {
    if (depth <= 0) return;
    const float scale = unscale(job.views);
    const Span kept = job.target.finishing.kept_slices(first.x, first.y, {first.z, first.z + depth - 1});
#pragma unroll
    for (int k = 0; k < kDepth; ++k) {
      if (k < depth) voxels[k * slice] = job.target.finishing(before[k] + sums[k] * scale, kept.contains(first.z + k));
    }
  }
};

}  // namespace conestream::gpu
