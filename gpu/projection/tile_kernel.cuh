#pragma once

#include <bit>
#include <cub/util_type.cuh>

#include "gpu/projection/staging.cuh"
#include "gpu/projection/voxel_column.cuh"

/// Voxel-driven bilinear backprojection. The virtual detector is upright, so a column of voxels has one detector
/// column and one weight a view, and its rows step evenly. A thread keeps such a column in registers over the batch,
/// and reads the views from shared memory, in half precision.
namespace conestream::gpu {

/// A view's projection, with its rows scaled as StagedLine codes them. The bias comes later, from StagedView.
struct alignas(8) CodedView {
  PixelFunction column, coded_row, depth;
  float coded_row_per_z;
};

/// Near the axis a voxel has the same fraction of a row in every view, so plain rounding to 8 bits would add up. A
/// dither that is fixed for each view makes it average out.
inline CodedView coded_view(const VoxelProjection& view) {
  constexpr float kScale = StagedLine::kRowScale;
  const unsigned seed =
      std::bit_cast<unsigned>(view.depth.x) ^ (std::bit_cast<unsigned>(view.depth.y) * kGoldenRatio >> 8);
  const float dither = static_cast<float>(seed * kGoldenRatio >> 8) / (1 << 24) / 256;
  const auto coded = [&](float row, float depth) { return (row + dither * depth) * kScale; };
  return {
      view.column,
      {coded(view.row.x, view.depth.x), coded(view.row.y, view.depth.y), coded(view.row.constant, view.depth.constant)},
      view.depth,
      view.row_per_z * kScale};
}

struct TiledJob : BackprojectionJob {
  int tile_depth, staging_bytes;
  /// As arguments these come through the constant cache, and leave all of shared memory's bandwidth to the cells.
  CodedView coded[kMostBatchViews];
};

/// What a thread needs of a view beyond its CodedView. It is as much as one cycle of shared memory can give a warp.
struct alignas(8) StagedView {
  short column_shift, row_shift;  ///< From a place on the view to one in the stage. The latter includes the rows' bias.
  unsigned char view, pitch;
  half gain;  ///< From the view's own scale to the batch's.

  /// In one load, where a plain copy would take one for each member.
  __device__ uint2 bits() const { return *reinterpret_cast<const uint2*>(this); }
  __device__ static StagedView from_bits(uint2 bits) {
    return {static_cast<short>(bits.x), static_cast<short>(bits.x >> 16), static_cast<unsigned char>(bits.y),
            static_cast<unsigned char>(bits.y >> 8), __ushort_as_half(bits.y >> 16)};
  }
};

/// Adds one view, whose footprint is at `cells`, to the partial sums of the column that starts at `first`.
template <class Cell, int kDepth>
__device__ __forceinline__ void add_staged(const TiledJob& job, StagedView staged, const std::byte* cells, float3 first,
                                           half2 (&partial)[kDepth]) {
  const CodedView& view = job.coded[staged.view];
  const float scale = reciprocal(view.depth(first.x, first.y));
  const float row = view.coded_row(first.x, first.y) + view.coded_row_per_z * first.z;
  const unsigned cell_bytes = sizeof(Cell), line_bytes = staged.pitch * cell_bytes;
  add_line<Cell>(
      {.column = view.column(first.x, first.y) * scale + staged.column_shift,
       .coded_row = row * scale + staged.row_shift * StagedLine::kRowScale,
       .coded_step = view.coded_row_per_z * scale,
       .weight = scale * scale * __half2float(staged.gain)},
      kIsByColumns<Cell> ? CellStrides{line_bytes, cell_bytes} : CellStrides{cell_bytes, line_bytes},
      [cells] { return cells; }, partial);
}

/// A block's sorting of the batch into views that it stages, views that it reads unstaged, and views that miss it.
struct BlockViews {
  static constexpr int kWarps = kMostBatchViews / 32;

  StagedView staged[kMostBatchViews + 1];  ///< The last is only ever read ahead.
  Transfer transfers[kMostBatchViews];
  unsigned staged_bits[kWarps], unstaged_bits[kWarps];
  int most_bytes[kWarps];

  /// How many earlier views are staged, which is this one's place in `staged` and `transfers`.
  __device__ int staged_before(int view) const {
    int count = 0;
    for (int warp = 0; warp < kWarps; ++warp) {
      count += __popc(staged_bits[warp] & __funnelshift_lc(~0U, 0, max(view - 32 * warp, 0)));
    }
    return count;
  }

  /// Puts as many views in a stage as still leaves memory for three stages.
  __device__ StagingWork work_in(std::byte* memory, int memory_bytes) const {
    StagingWork work{transfers, staged_before(kMostBatchViews), memory, memory_bytes, Transfer::kAlignment};
    for (const int bytes : most_bytes) work.view_bytes = max(work.view_bytes, bytes);
    while (work.group < kStagingWarps && 3 * 2 * work.group * work.view_bytes <= memory_bytes) work.group *= 2;
    return work;
  }
};

/// A thread sorts one view. The views keep their order, so sums repeat bit for bit. The block must synchronise before
/// it uses the result.
template <class Cell, class Copier>
__device__ __forceinline__ void sort_views(const TiledJob& job, const Copier& copier, int3 origin, int depth, int count,
                                           BlockViews& block) {
  const int view = threadIdx.x;
  Transfer transfer{.view = view};
  bool is_seen = false, is_staged = false;
  int bytes = 0;
  float gain = 0;
  if (view < count) {
    gain = gain_of(job.views, view);
    const Footprint box = footprint_of<Cell>(job.views.projections[view], origin, depth);
    transfer.box = along_lines<Cell>(box);
    is_seen = !box.misses(job.views);
    is_staged = is_seen && is_stageable(box) && copier.template shape<Cell>(job.views, transfer);
    if (is_staged) bytes = transfer.stage_bytes<Cell>();
    is_staged &= 2 * bytes <= job.staging_bytes;
  }
  if (view < kMostBatchViews) {
    const unsigned staged_bits = __ballot_sync(kWholeWarp, is_staged);
    const unsigned unstaged_bits = __ballot_sync(kWholeWarp, is_seen && !is_staged);
    bytes = most_in_warp(is_staged ? bytes : 0);
    if (view % 32 == 0) {
      block.staged_bits[view / 32] = staged_bits;
      block.unstaged_bits[view / 32] = unstaged_bits;
      block.most_bytes[view / 32] = bytes;
    }
  }
  __syncthreads();
  if (!is_staged) return;
  constexpr int kFirstRow = PackedViews::kBorderRows + static_cast<int>(StagedLine::kRowBias);
  const Footprint corner = kIsByColumns<Cell> ? transfer.box.transposed() : transfer.box;
  const int place = block.staged_before(view);
  block.transfers[place] = transfer;
  block.staged[place] = {static_cast<short>(PackedViews::kBorderColumns - corner.x),
                         static_cast<short>(kFirstRow - corner.y), static_cast<unsigned char>(view),
                         static_cast<unsigned char>(transfer.pitch), __float2half(gain)};
}

/// Each depth has a loop of its own, since a branch among the samples would keep their loads from overlapping.
template <int kDepth, class Cell, class Copier, int kMostDepth>
__device__ __forceinline__ void add_staged_views(const TiledJob& job, Staging<Cell, Copier> staging,
                                                 const StagingWork& work, const StagedView* staged, int3 voxel,
                                                 int depth, float (&sums)[kMostDepth]) {
  if constexpr (kDepth > Tile::kDepthStep && kDepth <= Tile::kShallow) {
    if (depth < kDepth)
      return add_staged_views<kDepth - Tile::kDepthStep>(job, staging, work, staged, voxel, depth, sums);
  }
  constexpr int kViewsPerPartialSum = 16;  // More would cost half precision its last digits.
  const float3 at = make_float3(voxel.x, voxel.y, voxel.z);
  staging.start();
  uint2 next = staged->bits();
  for (int first = 0; first < work.count;) {
    half2 partial[kDepth] = {};
#pragma unroll 1
    do {
      const std::byte* cells = staging.acquire(first);
      const StagedView* const end = staged + min(work.group, work.count - first);
#pragma unroll 1
      do {
        const StagedView view = StagedView::from_bits(next);
        next = (++staged)->bits();
        add_staged<Cell>(job, view, cells, at, partial);
        cells += work.view_bytes;
      } while (staged != end);
      staging.release();
      first += work.group;
    } while (first < work.count && first % kViewsPerPartialSum != 0);
#pragma unroll
    for (int k = 0; k < kDepth; ++k) sums[k] += __low2float(partial[k]) + __high2float(partial[k]);
  }
}

template <class Cell, int kDepth, class Copier>
__device__ __forceinline__ void backproject_tile(const TiledJob& job, const Copier& copier) {
  static_assert(Tile::kWidth * Tile::kLength == kStagingThreads);
  extern __shared__ __align__(128) std::byte staging_memory[];
  __shared__ cub::Uninitialized<BlockViews> block_memory;
  BlockViews& block = block_memory.Alias();
  __shared__ StagingBarriers barriers;

  const int depth = kDepth == Tile::kDeep ? kDepth : job.tile_depth;
  const int3 origin =
      make_int3(blockIdx.x * Tile::kWidth, blockIdx.y * Tile::kLength, job.target.slices.first + blockIdx.z * depth);
  const bool is_kept = job.target.finishing.keeps(origin.x, origin.y, origin.z, Tile::kWidth, Tile::kLength, depth);
  if (!is_kept && !job.target.is_last) return;
  sort_views<Cell>(job, copier, origin, depth, is_kept ? job.views.count : 0, block);
  const StagingWork work = block.work_in(staging_memory, job.staging_bytes);
  if (threadIdx.x == kStagingThreads - 1) barriers.initialize<Copier>(work.group);
  __syncthreads();

  // A half-warp is a patch of 4 x 4 columns, whose cells are close enough to lie in different banks.
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  const int3 voxel{origin.x + warp % (Tile::kWidth / 8) * 8 + lane / 16 * 4 + lane % 4,
                   origin.y + warp / (Tile::kWidth / 8) * 4 + lane / 4 % 4, origin.z};
  float sums[kDepth] = {};
  add_staged_views<kDepth>(job, Staging<Cell, Copier>(copier, barriers, job.views, work), work,
                           kept_in_register(block.staged), voxel, depth, sums);
  bool has_views = work.count > 0;
#pragma unroll 1
  for (int word = 0; word < BlockViews::kWarps; ++word) {
    for (unsigned bits = block.unstaged_bits[word]; bits != 0; bits &= bits - 1) {
      add_unstaged<Cell>(job.views, 32 * word + __ffs(bits) - 1, voxel, depth, sums);
      has_views = true;
    }
  }

  VoxelColumn<kDepth> column(job, voxel, depth);
  if (job.target.is_last) {
    column.load();
    column.finish(job, voxel, sums);
  } else if (has_views) {
    column.add(job, sums);
  }
}

/// A shallow tile needs fewer registers, and more blocks hide the longer share of its time that it spends waiting.
constexpr int most_blocks(int depth) { return kBlocksPerMultiprocessor + (depth == Tile::kDeep ? 0 : 1); }

template <class Cell, int kDepth>
__global__ void __launch_bounds__(kStagingThreads, most_blocks(kDepth))
    portable_backprojection(const __grid_constant__ TiledJob job, const __grid_constant__ ThreadCopier copier) {
  backproject_tile<Cell, kDepth>(job, copier);
}

template <class Cell, int kDepth>
__global__ void __launch_bounds__(kStagingThreads, most_blocks(kDepth))
    tensor_backprojection([[maybe_unused]] const __grid_constant__ TiledJob job,
                          [[maybe_unused]] const __grid_constant__ TensorCopier copier) {
#if __CUDA_ARCH__ >= 900
  backproject_tile<Cell, kDepth>(job, copier);
#endif
}

}  // namespace conestream::gpu
