#pragma once

#include <cub/util_type.cuh>

#include "gpu/projection/backprojection.cuh"
#include "gpu/projection/staged_line.cuh"
#include "gpu/projection/staging.cuh"

/// Voxel-driven bilinear backprojection. The virtual detector is upright, so a column of voxels has one detector
/// column and one weight a view, and its rows step evenly. A thread keeps such a column in registers over the batch,
/// and reads the views from shared memory, in half precision.
namespace conestream::gpu {

struct BackprojectionJob {
  Target target;
  int3 size;
  PackedViews views;
  int staging_bytes;
};

/// A view as a tile sees it: voxels count from the tile's corner, and cells from the footprint's.
struct alignas(16) StagedView {
  PixelFunction column, coded_row, depth;
  float coded_row_per_z;
  float gain;  ///< From the view's own scale to the batch's.
  int pitch_bytes;
};

__device__ inline StagedView stage_view(const VoxelProjection& view, const Transfer& transfer, float gain,
                                        int cell_bytes, float dither) {
  const auto moved = [&](PixelFunction place, float by, float scale) {
    return PixelFunction{(place.x + by * view.depth.x) * scale, (place.y + by * view.depth.y) * scale,
                         (place.constant + by * view.depth.constant) * scale};
  };
  constexpr float kRowBias = StagedLine::kRowBias, kRowScale = StagedLine::kRowScale;
  return {moved(view.column, PackedViews::kBorderColumns - transfer.box.x, 1),
          moved(view.row, PackedViews::kBorderRows - transfer.box.y + kRowBias + dither / 256, kRowScale),
          view.depth,
          view.row_per_z * kRowScale,
          gain,
          transfer.pitch * cell_bytes};
}

/// From 0 to 1, and fixed for a view. Near the axis a voxel has the same fraction in every view, so plain rounding to 8
/// bits would add up; this makes it average out.
__device__ inline float dither_of(const VoxelProjection& view) {
  constexpr unsigned kGoldenRatio = 0x9e3779b9;
  const unsigned seed = __float_as_uint(view.depth.x) ^ (__float_as_uint(view.depth.y) * kGoldenRatio >> 8);
  return static_cast<float>(seed * kGoldenRatio >> 8) / (1 << 24);
}

/// Adds one view to a column's partial sums.
template <class Cell, int kDepth, class Acquire>
__device__ __forceinline__ void add_staged(const StagedView& view, float2 at, Acquire acquire,
                                           half2 (&partial)[kDepth]) {
  const float scale = reciprocal(view.depth(at.x, at.y));
  add_line<Cell>({.column = view.column(at.x, at.y) * scale,
                  .coded_row = view.coded_row(at.x, at.y) * scale,
                  .coded_step = view.coded_row_per_z * scale,
                  .weight = scale * scale * view.gain},
                 view.pitch_bytes, acquire, partial);
}

/// The same straight from global memory, for a footprint that fits no stage.
template <class Cell, int kDepth>
__device__ __forceinline__ void add_unstaged(const PackedViews& views, int view, ColumnShadow shadow, float gain,
                                             float (&sums)[kDepth]) {
  const float x = fminf(fmaxf(shadow.column + PackedViews::kBorderColumns, 0), views.width - 1);
  const float right = (x - floorf(x)) * shadow.weight * gain, left = shadow.weight * gain - right;
  const Cell* const cells = views.view<const Cell>(view) + static_cast<int>(x);
#pragma unroll
  for (int k = 0; k < kDepth; ++k) {
    const float y = fminf(fmaxf(shadow.row + shadow.row_step * k + PackedViews::kBorderRows, 0), views.height - 2);
    const half2 fraction = fractions_for(Cell{}, __float2half2_rn(1 + (y - floorf(y)) / 4));
    const float2 values =
        __half22float2(between_rows(cells + static_cast<int>(y) * views.width, views.width * sizeof(Cell), fraction));
    sums[k] += left * values.x + right * values.y;
  }
}

/// A block's sorting of the batch into views that it stages, views that it reads unstaged, and views that miss it.
struct BlockViews {
  static constexpr int kWarps = kMostBatchViews / 32;

  StagedView staged[kMostBatchViews];
  Transfer transfers[kMostBatchViews];
  unsigned staged_bits[kWarps], unstaged_bits[kWarps];
  int stage_bytes[kWarps];

  __device__ int staged_before(int view) const {
    int count = 0;
    for (int warp = 0; warp < kWarps; ++warp) {
      count += __popc(staged_bits[warp] & __funnelshift_lc(~0U, 0, max(view - 32 * warp, 0)));
    }
    return count;
  }
};

__device__ inline float gain_of(const PackedViews& views, int view) {
  return half_range_scale(views.peaks[kMostBatchViews]) / half_range_scale(views.peaks[view]);
}

/// A thread sorts one view. The order stays, so sums repeat bit for bit.
template <class Cell, class Setup>
__device__ __forceinline__ void sort_views(const BackprojectionJob& job, const Setup& setup, int3 origin, int count,
                                           BlockViews& block) {
  const int view = threadIdx.x;
  VoxelProjection projection;
  Transfer transfer{.view = view};
  bool is_seen = false, is_staged = false;
  int bytes = 0;
  if (view < count) {
    projection = seen_from(job.views.plans[view].projection, origin);
    transfer.box = footprint_of<Cell>(projection);
    is_seen = !transfer.box.misses(job.views);
    is_staged = is_seen && transfer.box.height <= Footprint::kMostRows && setup.shape(transfer);
    if (is_staged) bytes = transfer.stage_bytes<Cell>();
    is_staged &= 2 * bytes <= job.staging_bytes;
  }
  if (view < kMostBatchViews) {
    const unsigned staged_bits = __ballot_sync(~0U, is_staged),
                   unstaged_bits = __ballot_sync(~0U, is_seen && !is_staged);
    bytes = most_in_warp(is_staged ? bytes : Transfer::kAlignment);
    if (view % 32 == 0) {
      block.staged_bits[view / 32] = staged_bits, block.unstaged_bits[view / 32] = unstaged_bits;
      block.stage_bytes[view / 32] = bytes;
    }
  }
  __syncthreads();
  if (is_staged) {
    const int place = block.staged_before(view);
    block.transfers[place] = transfer;
    block.staged[place] = stage_view(projection, transfer, gain_of(job.views, view), sizeof(Cell),
                                     dither_of(job.views.plans[view].projection));
  }
  __syncthreads();
}

/// Adds a thread's sums to the column of voxels that starts at `first`.
__device__ __forceinline__ void store_column(const BackprojectionJob& job, int3 first,
                                             const float (&sums)[Tile::kDepth]) {
  if (first.x >= job.size.x || first.y >= job.size.y) return;
  const std::size_t slice = static_cast<std::size_t>(job.size.x) * job.size.y;
  float* const voxels = job.target.sum + first.z * slice + static_cast<std::size_t>(first.y) * job.size.x + first.x;
  const int depth = job.size.z - first.z;
  const float unscale = job.views.count > 0 ? 1 / half_range_scale(job.views.peaks[kMostBatchViews]) : 0;
  if (!job.target.is_last) {
#pragma unroll
    for (int k = 0; k < Tile::kDepth; ++k) {
      // Nothing contends: an atomic add is just the add that the thread need not wait for.
      if (k < depth) atomicAdd(voxels + k * slice, sums[k] * unscale);
    }
    return;
  }
  const Span kept = job.target.finishing.kept_slices(first.x, first.y, {first.z, first.z + Tile::kDepth - 1});
  float before[Tile::kDepth];  // All the loads go out before the first store.
#pragma unroll
  for (int k = 0; k < Tile::kDepth; ++k) before[k] = k < depth ? voxels[k * slice] : 0;
#pragma unroll
  for (int k = 0; k < Tile::kDepth; ++k) {
    if (k < depth) voxels[k * slice] = job.target.finishing(before[k] + sums[k] * unscale, kept.contains(first.z + k));
  }
}

template <class Cell, class Staging>
__device__ __forceinline__ void backproject_tile(const BackprojectionJob& job, const typename Staging::Setup& setup) {
  constexpr int kViewsPerPartialSum = 16;  // More would cost half precision its last digits.
  extern __shared__ __align__(128) std::byte staging_memory[];
  __shared__ cub::Uninitialized<BlockViews> block_memory;
  BlockViews& block = block_memory.Alias();
  __shared__ typename Staging::Shared barriers;

  const int3 origin = make_int3(blockIdx.x * Tile::kWidth, blockIdx.y * Tile::kLength,
                                job.target.slices.first + blockIdx.z * Tile::kDepth);
  const bool is_kept =
      job.target.finishing.keeps(origin.x, origin.y, origin.z, Tile::kWidth, Tile::kLength, Tile::kDepth);
  if (!is_kept && !job.target.is_last) return;
  if (threadIdx.x == Tile::kThreads - 1) barriers.initialize();
  sort_views<Cell>(job, setup, origin, is_kept ? job.views.count : 0, block);

  // A half-warp is a patch of 4 x 4 columns, whose cells are close enough to lie in different banks.
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  const int i = warp % (Tile::kWidth / 8) * 8 + lane / 16 * 4 + lane % 4,
            j = warp / (Tile::kWidth / 8) * 4 + lane / 4 % 4;
  const float2 at = make_float2(i, j);
  const int count = block.staged_before(kMostBatchViews);
  int stage_bytes = 0;
  for (const int bytes : block.stage_bytes) stage_bytes = max(stage_bytes, bytes);
  Staging staging(setup, barriers, job.views, {block.transfers, count, staging_memory, job.staging_bytes, stage_bytes});
  staging.start();

  float sums[Tile::kDepth] = {};
  for (int first = 0; first < count; first += kViewsPerPartialSum) {
    half2 partial[Tile::kDepth] = {};
#pragma unroll 1
    for (int index = first; index < min(first + kViewsPerPartialSum, count); ++index) {
      add_staged<Cell>(StagedView{block.staged[index]}, at, [&] { return staging.acquire(index); }, partial);
      staging.release();
    }
#pragma unroll
    for (int k = 0; k < Tile::kDepth; ++k) sums[k] += __low2float(partial[k]) + __high2float(partial[k]);
  }
#pragma unroll 1
  for (int word = 0; word < BlockViews::kWarps; ++word) {
    for (unsigned bits = block.unstaged_bits[word]; bits != 0; bits &= bits - 1) {
      const int view = 32 * word + __ffs(bits) - 1;
      const ColumnShadow shadow = shadow_of(job.views.plans[view].projection, origin.x + i, origin.y + j, origin.z);
      add_unstaged<Cell>(job.views, view, shadow, gain_of(job.views, view), sums);
    }
  }

  store_column(job, make_int3(origin.x + i, origin.y + j, origin.z), sums);
}

template <class Cell>
__global__ void __launch_bounds__(Tile::kThreads, kBlocksPerMultiprocessor)
    copying_backprojection(const __grid_constant__ BackprojectionJob job,
                           const __grid_constant__ typename CopyStaging<Cell>::Setup setup) {
  backproject_tile<Cell, CopyStaging<Cell>>(job, setup);
}

template <class Cell>
__global__ void __launch_bounds__(Tile::kThreads, kBlocksPerMultiprocessor)
    tensor_backprojection([[maybe_unused]] const __grid_constant__ BackprojectionJob job,
                          [[maybe_unused]] const __grid_constant__ TensorMaps maps) {
#if __CUDA_ARCH__ >= 900
  backproject_tile<Cell, TensorStaging<Cell>>(job, maps);
#endif
}

}  // namespace conestream::gpu
