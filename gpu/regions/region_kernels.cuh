#pragma once

#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

#include "gpu/arithmetic.cuh"
#include "stages/regions/region_backend.hpp"

/// A block works on a tile, and a thread on one of its words. Where voxels are read, a warp reads each of its 32 words
/// together, two voxels a lane.
namespace conestream::gpu {

constexpr int kWarpLanes = 32;

/// How many words' voxels a warp asks for before it uses any: enough to keep the memory busy.
constexpr int kWordsInFlight = 8;
static_assert(kTileSide % kWordsInFlight == 0, "words in flight are rows of one slice");

struct AtomicNodes {
  __device__ static void store(Node* cell, Node node) { *cell = node; }
  __device__ static Node compare_and_swap(Node* cell, Node expected, Node node) {
    return atomicCAS(cell, expected, node);
  }
  __device__ static Node rank(Node node) { return scrambled(node); }
};

struct TileNodes : AtomicNodes {
  __device__ static Node load(const volatile Node* cell) { return *cell; }
};

/// Loads may come from a multiprocessor's own cache, or all would queue for the root of a large region.
struct VolumeNodes : AtomicNodes {
  __device__ static Node load(const Node* cell) { return *cell; }
};

__device__ inline std::size_t own_word() { return std::size_t{blockIdx.x} * kTileWords + threadIdx.x; }

template <class T>
__global__ void gather_values(Voxels<T> voxels, const Index3* places, unsigned count, double* values) {
  const unsigned n = blockIdx.x * blockDim.x + threadIdx.x;
  if (n < count) values[n] = *voxels.at(places[n]);
}

/// Returns to each thread the bits of its own word.
template <class T>
__device__ Word threshold_words(Voxels<T> voxels, TypedRange<T> range, const MaskLayout& layout) {
  const int lane = threadIdx.x % kWarpLanes;
  Word bits = 0;
  for (int first = 0; first < kWarpLanes; first += kWordsInFlight) {
    const Index3 voxel = layout.voxel_of(blockIdx.x, threadIdx.x - lane + first);
    const int rows = voxel[2] <= layout.box.last[2] ? layout.box.last[1] - voxel[1] + 1 : 0;
    const int columns = layout.box.last[0] - voxel[0] + 1;
    const bool has_low = lane < columns, has_high = lane + kWarpLanes < columns;
    const T* row = voxels.at(voxel) + lane;
    T low[kWordsInFlight]{}, high[kWordsInFlight]{};
#pragma unroll
    for (int n = 0; n < kWordsInFlight; ++n, row += voxels.row_step) {
      if (n < rows && has_low) low[n] = __ldcs(row);
      if (n < rows && has_high) high[n] = __ldcs(row + kWarpLanes);
    }
#pragma unroll
    for (int n = 0; n < kWordsInFlight; ++n) {
      const Word low_bits = __ballot_sync(kWholeWarp, has_low && range.contains(low[n]));
      const Word high_bits = __ballot_sync(kWholeWarp, has_high && range.contains(high[n]));
      if (lane == first + n && n < rows) bits = low_bits | high_bits << kWarpLanes;
    }
  }
  return bits;
}

/// Each tile takes its nodes from the count of `runs` so far.
template <class T>
__global__ void __launch_bounds__(kTileWords) threshold_tiles(Voxels<T> voxels, TypedRange<T> range, MaskLayout layout,
                                                              RunTable table, unsigned long long* runs) {
  using Scan = cub::BlockScan<Node, kTileWords, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ typename Scan::TempStorage storage;
  __shared__ Node tile_first;
  const Word bits = threshold_words(voxels, range, layout);
  Node earlier = 0, tile_runs = 0;
  Scan(storage).ExclusiveSum(count_runs(bits), earlier, tile_runs);
  if (threadIdx.x == 0) tile_first = kFirstRunNode + (tile_runs == 0 ? 0 : atomicAdd(runs, tile_runs));
  __syncthreads();
  table.words[own_word()] = bits;
  table.first_nodes[own_word()] = tile_first + earlier;
}

/// Sets the parent of each of a tile's nodes to its root within the tile.
__global__ void __launch_bounds__(kTileWords) join_within_tiles(RunTable table, int connectivity, Node* parents) {
  __shared__ Word words[kTileWords];
  __shared__ Node first_nodes[kTileWords], tile_parents[kMostRunsInTile];
  const std::size_t first_word = own_word() - threadIdx.x;
  const Node first = table[first_word].first, count = table[first_word + kTileWords - 1].last() + 1 - first;
  if (own_word() == 0) parents[kSeedNode] = kSeedNode;
  if (count == 0) return;
  words[threadIdx.x] = table.words[own_word()];
  first_nodes[threadIdx.x] = table.first_nodes[own_word()] - first;
  for (Node node = threadIdx.x; node < count; node += kTileWords) tile_parents[node] = node;
  __syncthreads();
  const Forest<TileNodes> forest{tile_parents};
  link_within_tile({words, first_nodes}, threadIdx.x, connectivity, [&](Node a, Node b) { forest.join(a, b); });
  __syncthreads();
  for (Node node = threadIdx.x; node < count; node += kTileWords) parents[first + node] = first + forest.root(node);
}

__global__ void plant_seeds(MaskLayout layout, RunTable table, const Index3* seeds, unsigned count,
                            Forest<VolumeNodes> forest) {
  const unsigned n = blockIdx.x * blockDim.x + threadIdx.x;
  if (n < count) plant_seed(layout, table, seeds[n], forest);
}

__global__ void __launch_bounds__(kTileWords)
    join_across_seams(MaskLayout layout, RunTable table, int connectivity, Forest<VolumeNodes> forest) {
  link_across_seams(layout, table, blockIdx.x, threadIdx.x, connectivity, [&](Node a, Node b) {
    // In solid tissue a whole warp finds the same two sets, and one lane can join them for all.
    const Node above_a = forest.parent(a), above_b = forest.parent(b);
    const unsigned alike = __match_any_sync(__activemask(), Word{above_a} << 32 | above_b);
    if (above_a != above_b && lowest_position(alike) == threadIdx.x % kWarpLanes) forest.join(above_a, above_b);
  });
}

__global__ void __launch_bounds__(kTileWords) keep_seeded_runs(RunTable table, Forest<VolumeNodes> forest) {
  table.words[own_word()] = seeded_bits(table[own_word()], forest);
}

/// Adds the values of a warp's words, of which each thread holds one in `bits`.
template <class T>
__device__ void add_values(Voxels<T> voxels, const MaskLayout& layout, unsigned tile, Word bits, double reference,
                           RegionSums& sums) {
  const int lane = threadIdx.x % kWarpLanes;
  const unsigned filled = __ballot_sync(kWholeWarp, bits != 0);
  for (int first = 0; first < kWarpLanes; first += kWordsInFlight) {
    if ((filled >> first & ((1U << kWordsInFlight) - 1)) == 0) continue;
    const T* row = voxels.at(layout.voxel_of(tile, threadIdx.x - lane + first)) + lane;
    // The reference is a voxel's value, so it fits their type. It stands in for voxels that are to add nothing.
    const T nothing = static_cast<T>(reference);
    T low[kWordsInFlight], high[kWordsInFlight];
#pragma unroll
    for (int n = 0; n < kWordsInFlight; ++n, row += voxels.row_step) {
      const Word word = __shfl_sync(kWholeWarp, bits, first + n);
      low[n] = (static_cast<unsigned>(word) >> lane & 1) != 0 ? __ldcs(row) : nothing;
      high[n] = (static_cast<unsigned>(word >> kWarpLanes) >> lane & 1) != 0 ? __ldcs(row + kWarpLanes) : nothing;
    }
#pragma unroll
    for (int n = 0; n < kWordsInFlight; ++n) {
      sums.add_difference(low[n] - reference);
      sums.add_difference(high[n] - reference);
    }
  }
}

/// Each block sums every gridDim.x-th tile into its own part.
template <class T>
__global__ void __launch_bounds__(kTileWords, 4)
    measure_tiles(Voxels<T> voxels, MaskLayout layout, const Word* words, double reference, RegionSums* parts) {
  using Reduce = cub::BlockReduce<RegionSums, kTileWords>;
  __shared__ typename Reduce::TempStorage storage;
  RegionSums sums;
  for (unsigned tile = blockIdx.x; tile < layout.tile_count(); tile += gridDim.x) {
    const Word bits = words[std::size_t{tile} * kTileWords + threadIdx.x];
    if (bits != 0) sums.add_word(bits, layout.voxel_of(tile, threadIdx.x));
    add_values(voxels, layout, tile, bits, reference, sums);
  }
  sums = Reduce(storage).Reduce(sums, [](RegionSums a, const RegionSums& b) {
    a.merge(b);
    return a;
  });
  if (threadIdx.x == 0) parts[blockIdx.x] = sums;
}

}  // namespace conestream::gpu
