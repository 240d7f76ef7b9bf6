#pragma once

#include <cub/util_type.cuh>

#include "gpu/projection/projection_job.cuh"
#include "gpu/projection/staged_line.cuh"
#include "gpu/projection/staging.cuh"

/// Joseph's method for upright views that follow each other closely. It is backprojection with the roles swapped.
/// The volume's planes are packed as if they were views, and a block stages its footprint in each. A thread keeps some
/// rows of one Sheet in registers over all the planes.
///
/// It needs the tensor copy engine. With copies by all threads it is no faster than sheet_projection.
namespace conestream::gpu {

/// The rays of one block.
struct RayTile {
  static constexpr int kColumns = 32, kViews = kStagingThreads / kColumns, kRows = 32;

  int first_view, first_column, first_row;

  /// A view's sheet, where those beyond the last view or column repeat it.
  CONESTREAM_HD Sheet sheet(const ProjectionJob& job, int view, int column, int axis) const {
    return {job.views[std::min(first_view + view, job.view_count - 1)],
            std::min(first_column + column, job.columns - 1), first_row, axis};
  }

  /// The first and the last sheet of each view hold all the others between them.
  static constexpr int kEdges = 2 * kViews;
  CONESTREAM_HD Sheet edge(const ProjectionJob& job, int index, int axis) const {
    return sheet(job, index / 2, index % 2 * (kColumns - 1), axis);
  }
};

/// The cells of a plane that a tile reads, given its edges.
template <class Cell>
CONESTREAM_HD Footprint footprint_in(int plane, const Sheet* edges) {
  constexpr float kFar = 1e6F;
  float left = kFar, right = -kFar, low = kFar, high = -kFar;
  bool is_wild = false;  // A sheet runs along the planes.
  for (int index = 0; index < RayTile::kEdges; ++index) {
    const Sheet& sheet = edges[index];
    const float across = sheet.top.across(plane);
    const float first = sheet.height(plane, 0), last = sheet.height(plane, RayTile::kRows - 1);
    is_wild |= !(fabsf(across) + fabsf(first) + fabsf(last) < kFar) || sheet.top.t.step * edges[0].top.t.step < 0;
    left = fminf(left, across);
    right = fmaxf(right, across);
    low = fminf(low, fminf(first, last));
    high = fmaxf(high, fmaxf(first, last));
  }
  return is_wild ? Footprint::too_large() : Footprint::around<Cell>(left, right, low, high).template aligned<Cell>();
}

struct TileJob : ProjectionJob {
  PackedViews planes;  ///< Those across x, and then those across y.
  int staging_bytes;

  CONESTREAM_HD int first_plane(int axis) const { return axis == 0 ? 0 : volume.size[0]; }
};

/// A block's list of the planes that it stages next.
struct BlockPlanes {
  Sheet edges[RayTile::kEdges];
  Transfer transfers[kStagingThreads];
  int counts[kStagingWarps], stage_bytes[kStagingWarps];
};

/// A thread looks at one plane, and lists it unless the tile meets only zeros there. The order stays, so sums repeat
/// bit for bit. A footprint that has no tensor map counts as taking all the memory.
template <class Cell>
__device__ __forceinline__ StagingWork list_planes(const TileJob& job, const TensorCopier& maps, int axis,
                                                   int first_plane, BlockPlanes& block, std::byte* memory) {
  const int plane = first_plane + threadIdx.x, warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  Transfer transfer{footprint_in<Cell>(plane, block.edges), job.first_plane(axis) + plane};
  const int x = transfer.box.x - PackedViews::kBorderColumns, z = transfer.box.y - PackedViews::kBorderRows;
  const bool is_met =
      plane < job.volume.size[axis] &&
      job.volume.has_any(axis, plane / PackedVolume::kBrick, {x, x + transfer.box.width}, {z, z + transfer.box.height});
  const bool has_shape =
      is_met && transfer.box.height <= Footprint::kMostRows && maps.shape<Cell>(job.planes, transfer);
  const int bytes = most_in_warp(has_shape ? transfer.stage_bytes<Cell>() : is_met ? job.staging_bytes : 0);
  const unsigned met = __ballot_sync(kWholeWarp, is_met);
  if (lane == 0) {
    block.counts[warp] = __popc(met);
    block.stage_bytes[warp] = bytes;
  }
  __syncthreads();
  StagingWork work{block.transfers, 0, memory, job.staging_bytes, Transfer::kAlignment};
  for (int other = 0; other < kStagingWarps; ++other) {
    if (other == warp && is_met) block.transfers[work.count + __popc(met & ((1U << lane) - 1))] = transfer;
    work.count += block.counts[other];
    work.view_bytes = max(work.view_bytes, block.stage_bytes[other]);
  }
  __syncthreads();
  return work;
}

/// Adds the listed planes to a thread's sums, times `weight`.
template <class Cell>
__device__ __forceinline__ void add_planes(const TileJob& job, Staging<Cell, TensorCopier>& staging,
                                           const StagingWork& work, const Sheet& sheet, float weight,
                                           float (&sums)[RayTile::kRows]) {
  constexpr float kRounding = 1.0F / 512;  // Of a fraction to 8 bits.
  constexpr float kFirstRow = PackedViews::kBorderRows + StagedLine::kRowBias + kRounding;
  const int first_plane = job.first_plane(sheet.top.axis);
  staging.start();
  for (int first = 0; first < work.count; first += job.planes_a_sum) {
    PartialSums<RayTile::kRows> partial(work.transfers[first].view);
#pragma unroll 1
    for (int index = first; index < min(first + job.planes_a_sum, work.count); ++index) {
      const Transfer& transfer = work.transfers[index];
      const float plane = transfer.view - first_plane;
      add_line<Cell>(
          {.column = sheet.top.across(plane) + (PackedViews::kBorderColumns - transfer.box.x),
           .coded_row = (sheet.top.up(plane) - transfer.box.y + kFirstRow) * StagedLine::kRowScale,
           .coded_step = sheet.row_step(plane) * StagedLine::kRowScale,
           .weight = weight * partial.gain},
          {sizeof(Cell), transfer.pitch * unsigned{sizeof(Cell)}}, [&] { return staging.acquire(index); },
          partial.values);
      staging.release();
    }
    partial.add_to(sums);
  }
}

template <class Cell>
__device__ __forceinline__ void project_tile(const TileJob& job, const TensorCopier& maps) {
  extern __shared__ __align__(128) std::byte staging_memory[];
  __shared__ cub::Uninitialized<BlockPlanes> block_memory;
  BlockPlanes& block = block_memory.Alias();
  __shared__ StagingBarriers barriers;

  const RayTile tile{static_cast<int>(blockIdx.y) * RayTile::kViews, static_cast<int>(blockIdx.x) * RayTile::kColumns,
                     job.seen_rows.first + static_cast<int>(blockIdx.z) * RayTile::kRows};
  // A half-warp is 8 columns of 2 views, whose cells are close enough to lie in different banks.
  const int thread = threadIdx.x, column = thread % 8 + thread / 16 % 4 * 8, view = thread / 8 % 2 + thread / 64 * 2;
  const int own_view = tile.first_view + view, own_column = tile.first_column + column;
  const int own_axis = Sheet::axis_of(job.views[min(own_view, job.view_count - 1)], min(own_column, job.columns - 1));

  float sums[RayTile::kRows] = {};
  bool is_staged = true;
  // Only a tile at a diagonal has rays of both kinds.
#pragma unroll 1
  for (int axis = 0; axis < 2 && is_staged; ++axis) {
    if (thread < RayTile::kEdges) block.edges[thread] = tile.edge(job, thread, axis);
    if (!__syncthreads_or(own_axis == axis)) continue;
    const Sheet sheet = tile.sheet(job, view, column, axis);
#pragma unroll 1
    for (int first = 0; first < job.volume.size[axis] && is_staged; first += kStagingThreads) {
      if (thread == 0) barriers.initialize<TensorCopier>(1);
      const StagingWork work = list_planes<Cell>(job, maps, axis, first, block, staging_memory);
      is_staged = 2 * work.view_bytes <= work.memory_bytes;
      if (is_staged) {
        Staging<Cell, TensorCopier> staging(maps, barriers, job.planes, work);
        add_planes<Cell>(job, staging, work, sheet, own_axis == axis ? 1 : 0, sums);
      }
      __syncthreads();
      if (thread == 0) barriers.invalidate();
    }
  }
  if (own_view >= job.view_count || own_column >= job.columns) return;
  if (is_staged) return job.store(own_view, own_column, tile.first_row, 1, sums);
#pragma unroll 1
  for (int row = tile.first_row; row <= min(tile.first_row + RayTile::kRows - 1, job.seen_rows.last); ++row) {
    project_ray(job, job.views[own_view], own_column, row);
  }
}

template <class Cell>
__global__ void __launch_bounds__(kStagingThreads, kBlocksPerMultiprocessor)
    tile_projection([[maybe_unused]] const __grid_constant__ TileJob job,
                    [[maybe_unused]] const __grid_constant__ TensorCopier maps) {
#if __CUDA_ARCH__ >= 900
  project_tile<Cell>(job, maps);
#endif
}

}  // namespace conestream::gpu
