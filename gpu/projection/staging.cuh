#pragma once

#include "gpu/projection/copiers.cuh"

namespace conestream::gpu {

constexpr int kStagingThreads = 256, kStagingWarps = kStagingThreads / 32;
constexpr int kBlocksPerMultiprocessor = 2;  ///< That leaves each thread 128 registers.

/// The dynamic shared memory of each of `blocks` blocks on a multiprocessor, whose own variables take `static_bytes`.
int staging_budget(int blocks, int static_bytes);

/// The same place in shared memory. Unless it is hidden like this, the compiler works the address out again at each
/// use, from a register that is slow to read.
template <class T>
__device__ T* kept_in_register(T* shared) {
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(shared));
  return static_cast<T*>(__cvta_shared_to_generic(__shfl_sync(kWholeWarp, address, 0)));
}

/// The views that a block stages, and the shared memory that it has for them.
struct StagingWork {
  const Transfer* transfers;
  int count;
  std::byte* memory;
  int memory_bytes, view_bytes;
  int group = 1;  ///< The views in a stage: a power of two, up to kStagingWarps. They share the cost of its barriers.
};

/// A stage is `filled` when its copies have landed, and `drained` when every warp has read it.
struct StagingBarriers {
  static constexpr int kMostStages = 6;

  StageBarrier filled[kMostStages], drained[kMostStages];

  template <class Copier>
  __device__ void initialize(int group) {
    for (int stage = 0; stage < kMostStages; ++stage) {
      filled[stage].initialize(group * Copier::kArrivals);
      drained[stage].initialize(kStagingWarps);
    }
#if __CUDA_ARCH__ >= 900
    cuda::ptx::fence_proxy_async();
#endif
  }

  __device__ void invalidate() {
    for (int stage = 0; stage < kMostStages; ++stage) {
      filled[stage].invalidate();
      drained[stage].invalidate();
    }
  }
};

/// Brings footprints into a ring of stages in shared memory, ahead of their use. The warps take turns to fetch, and
/// wait on each other only when one is half a ring ahead. It is used as
///   start();  then for each group of views:  cells = acquire(its first);  read the cells;  release();
template <class Cell, class Copier>
class Staging {
 public:
  __device__ Staging(const Copier& copier, StagingBarriers& barriers, const PackedViews& views, StagingWork work)
      : copier_(copier),
        barriers_(*kept_in_register(&barriers)),
        views_(views),
        work_(work),
        memory_(kept_in_register(work.memory)),
        stages_(min(work.memory_bytes / (work.group * work.view_bytes), +StagingBarriers::kMostStages)) {}

  __device__ void start() {
#pragma unroll 1
    for (int stage = 0; stage < lead(); ++stage) {
      if (has_turn(stage * work_.group)) fetch(stage * work_.group, stage);
    }
  }

  /// If it is this warp's turn, first fetches for the stage that is lead() ahead, once all warps have left that stage.
  __device__ const std::byte* acquire(int first) {
    if (const int ahead = first + lead() * work_.group; has_turn(ahead)) {
      const bool wraps = stage_ + lead() >= stages_;
      const int stage = stage_ + lead() - (wraps ? stages_ : 0);
      barriers_.drained[stage].wait(wraps ? lap_ : lap_ ^ 1);
      fetch(ahead, stage);
    }
    barriers_.filled[stage_].wait(lap_);
    return memory_ + stage_ * work_.group * work_.view_bytes;
  }

  __device__ void release() {
    barriers_.drained[stage_].arrive_as_warp();
    if (++stage_ < stages_) return;
    stage_ = 0;
    lap_ ^= 1;
  }

 private:
  /// How many stages fetching runs ahead of use.
  __device__ int lead() const { return stages_ >> 1; }

  /// Which view of the group that starts at `first` is this warp's to fetch. It may lie beyond the group.
  __device__ int turn_in(int first) const { return (warp_ - first) & (kStagingWarps - 1); }
  __device__ bool has_turn(int first) const { return turn_in(first) < work_.group && first < work_.count; }

  __device__ void fetch(int first, int stage) {
    const int turn = turn_in(first);
    if (first + turn >= work_.count) return copier_.skip(barriers_.filled[stage]);
    copier_.template copy<Cell>(views_, work_.transfers[first + turn],
                                memory_ + (stage * work_.group + turn) * work_.view_bytes, barriers_.filled[stage]);
  }

  const Copier& copier_;
  StagingBarriers& barriers_;
  const PackedViews& views_;
  StagingWork work_;
  std::byte* memory_;
  int stages_, stage_ = 0;
  unsigned lap_ = 0;
  int warp_ = __shfl_sync(kWholeWarp, threadIdx.x / 32, 0);  // The shuffle tells the compiler that a warp agrees on it.
};

}  // namespace conestream::gpu
