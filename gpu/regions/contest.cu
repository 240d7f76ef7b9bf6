#include "gpu/regions/contest.cuh"
#include "stages/regions/brick_paths.hpp"

namespace conestream::gpu {
namespace {

constexpr unsigned kThreads = 256;

/// Launching a round that has nothing to do is much cheaper than asking whether it has.
constexpr unsigned kRoundsBetweenLooks = 24;

/// As many as a multiprocessor holds at once.
constexpr unsigned kSettlingBlocks = 16, kSurveyingBlocks = 4;

__device__ std::size_t thread_number() { return std::size_t{blockIdx.x} * blockDim.x + threadIdx.x; }

__global__ void give_slots(Arena arena, unsigned* count) {
  const auto brick = static_cast<unsigned>(thread_number());
  if (brick >= arena.brick_count()) return;
  const Slot slot = arena.is_empty(brick) ? kNoSlot : atomicAdd(count, 1);
  arena.slots[brick] = slot;
  if (slot != kNoSlot) arena.bricks[slot] = brick;
}

/// A thread for each voxel of a brick.
template <class T>
__global__ void __launch_bounds__(kBrickVoxels)
    survey_bricks(Arena arena, Voxels<T> voxels, const __grid_constant__ RimSearch search, unsigned long long* counts) {
  __shared__ unsigned own_counts[kDepthBins];
  for (int bin = threadIdx.x; bin < kDepthBins; bin += kBrickVoxels) own_counts[bin] = 0;
  __syncthreads();
  unsigned in_no_valley = 0;  // These are most, and would queue for their bin.
  for (Slot slot = blockIdx.x; slot < arena.slot_count; slot += gridDim.x) {
    const Index3 place = arena.place_of(arena.bricks[slot]);
    const Toll code =
        survey_voxel(arena, voxels, search, slot, place, threadIdx.x / kBrickSide, threadIdx.x % kBrickSide);
    if (code == kOutsideMask) continue;
    if (bin_of(code) == 0) {
      ++in_no_valley;
    } else {
      atomicAdd(&own_counts[bin_of(code)], 1);
    }
  }
  atomicAdd(&own_counts[0], in_no_valley);
  __syncthreads();
  for (int bin = threadIdx.x; bin < kDepthBins; bin += kBrickVoxels) {
    if (own_counts[bin] != 0) atomicAdd(counts + bin, own_counts[bin]);
  }
}

__global__ void set_tolls(Arena arena, float usual_depth) {
  for (int cell = threadIdx.x; cell < kBrickVoxels; cell += blockDim.x) {
    Toll& toll = arena.tolls[Arena::cell_of(blockIdx.x, 0) + cell];
    toll = toll_of(toll, usual_depth);
  }
  if (threadIdx.x == 0) arena.due_rounds[blockIdx.x] = 0;
}

/// The queues' lengths take turns: a round reads one, counts up the next, and clears the third.
__device__ void wake(const Arena& arena, Slot slot, unsigned round, unsigned* lengths) {
  if (slot == kNoSlot || atomicExch(arena.due_rounds + slot, round) == round) return;
  arena.queue(round)[atomicAdd(lengths + round % 3, 1)] = slot;
}

__global__ void plant_claims(Arena arena, const Index3* starts, unsigned count, unsigned seeds, unsigned* lengths) {
  const std::size_t n = thread_number();
  if (n < count) wake(arena, arena.plant(starts[n], n < seeds ? kSeedClaim : kRivalClaim), 1, lengths);
}

/// A claim that is loaded may be out of date by one round. Whoever lowered it wakes this brick again.
struct WholeBlock {
  __device__ static Claim load(const Claim* claim) { return *claim; }
  __device__ static void store(Claim* claim, Claim value) { *claim = value; }

  template <int columns, int rows, class Work>
  __device__ static bool any(Work work) {
    bool found = false;
    for (int n = threadIdx.x; n < columns * rows; n += kBrickRows) found |= work(n % columns, n / columns);
    return __syncthreads_or(found) != 0;
  }
};

__global__ void __launch_bounds__(kBrickRows, kSettlingBlocks)
    settle_bricks(const __grid_constant__ Arena arena, const __grid_constant__ Steps steps, unsigned round,
                  unsigned* lengths) {
  __shared__ BrickPaths<WholeBlock> paths;
  if (thread_number() == 0) lengths[(round + 2) % 3] = 0;
  const unsigned due = lengths[round % 3];
  for (unsigned n = blockIdx.x; n < due; n += gridDim.x) {
    paths.settle(arena, steps, arena.queue(round)[n], [&](Slot slot) { wake(arena, slot, round + 1, lengths); });
  }
}

__global__ void keep_won_rows(Arena arena) {
  const std::size_t row = thread_number();
  if (row / kBrickRows < arena.slot_count) arena.keep_won(row / kBrickRows, row % kBrickRows);
}

}  // namespace

Slot Contest::number_bricks(const Arena& arena) {
  clear(counters_.data(), 1, stream_);
  give_slots<<<blocks_for(arena.brick_count(), kThreads), kThreads, 0, stream_>>>(arena, counters_.data());
  return read(counters_.data());
}

DepthCounts Contest::survey_valleys(const Volume& volume, const Arena& arena) {
  clear(depth_counts_.data(), kDepthBins, stream_);
  visit_pixel_type(volume.type, [&]<class T>(T) {
    survey_bricks<<<kSurveyingBlocks * multiprocessors_, kBrickVoxels, 0, stream_>>>(
        arena, Voxels<T>(volume), RimSearch::for_grid(volume.grid), depth_counts_.data());
  });
  check_launch();
  copy(host_depth_counts_.data()->data(), depth_counts_.data(), kDepthBins, stream_);
  stream_.synchronize();
  return *host_depth_counts_.data();
}

void Contest::keep_won(const Arena& arena, float usual_depth, const Steps& steps, std::span<const Index3> starts,
                       std::size_t seed_count) {
  unsigned* lengths = counters_.data();
  clear(lengths, counters_.size(), stream_);
  set_tolls<<<arena.slot_count, kThreads / 2, 0, stream_>>>(arena, usual_depth);
  plant_claims<<<blocks_for(starts.size(), kThreads), kThreads, 0, stream_>>>(arena, starts.data(), starts.size(),
                                                                              seed_count, lengths);
  const unsigned blocks = std::min(arena.slot_count, kSettlingBlocks * multiprocessors_);
  for (unsigned round = 1; round % kRoundsBetweenLooks != 0 || read(lengths + round % 3) > 0; ++round) {
    settle_bricks<<<blocks, kBrickRows, 0, stream_>>>(arena, steps, round, lengths);
  }
  keep_won_rows<<<blocks_for(arena.slot_count, kThreads / kBrickRows), kThreads, 0, stream_>>>(arena);
  check_launch();
}

unsigned Contest::read(const unsigned* counter) {
  check_launch();
  copy(host_counter_.data(), counter, 1, stream_);
  stream_.synchronize();
  return *host_counter_.data();
}

}  // namespace conestream::gpu
