#pragma once

#include <cuda.h>
#include <cuda_awbarrier_primitives.h>
#include <cuda_pipeline.h>

#include <cstdint>
#include <cuda/ptx>

#include "gpu/projection/footprint.cuh"

/// Two ways to bring each view's footprint into shared memory ahead of its use. Both are used as
///   start();  then for each view:  cells = acquire(view);  read the cells;  release();
namespace conestream::gpu {

constexpr int kBlocksPerMultiprocessor = 2;  ///< That leaves each thread 128 registers.

/// The dynamic shared memory of each of `blocks` blocks on a multiprocessor, whose own variables take `static_bytes`.
int staging_budget(int blocks, int static_bytes);

/// What a block copies for one view.
struct Transfer {
  static constexpr int kAlignment = 128;

  Footprint box;
  int view, pitch, rows, map;  ///< The pitch, in cells, and the rows are those in shared memory.

  template <class Cell>
  __host__ __device__ int stage_bytes() const {
    return (pitch * rows * int{sizeof(Cell)} + kAlignment - 1) & -kAlignment;
  }
};

/// The views that a block stages, and the shared memory that it has for them.
struct StagingWork {
  const Transfer* transfers;
  int count;
  std::byte* memory;
  int memory_bytes, stage_bytes;
};

/// Works on every GPU: all threads copy, into two stages.
template <class Cell>
class CopyStaging {
 public:
  struct Setup {
    SizeClasses pitches;

    __device__ bool shape(Transfer& transfer) const {
      transfer.pitch = pitches.size_of(pitches.index_for(transfer.box.width));
      transfer.rows = transfer.box.height;
      return true;
    }
  };
  struct Shared {
    __device__ void initialize() {}
  };

  __device__ CopyStaging(const Setup&, Shared&, const PackedViews& views, StagingWork work)
      : views_(views), work_(work) {}

  __device__ void start() { fetch(0); }

  __device__ const std::byte* acquire(int index) {
    __pipeline_wait_prior(0);
    __syncthreads();
    fetch(index + 1);
    return stage(index);
  }

  __device__ void release() {}

 private:
  static constexpr int kCellsPerCopy = 16 / sizeof(Cell), kLanesPerRow = 16,
                       kRowsAtOnce = Tile::kThreads / kLanesPerRow;

  __device__ std::byte* stage(int index) const { return work_.memory + (index & 1) * work_.stage_bytes; }

  __device__ void fetch(int index) {
    if (index >= work_.count) return;
    const Transfer transfer = work_.transfers[index];
    const Footprint box = transfer.box;
    const Cell* const view = views_.view<const Cell>(transfer.view);
    const int first_row = threadIdx.x / kLanesPerRow;
#pragma unroll 1
    for (int x = threadIdx.x % kLanesPerRow * kCellsPerCopy; x < box.width; x += kLanesPerRow * kCellsPerCopy) {
      const Cell* const from = view + min(max(box.x + x, 0), views_.width - kCellsPerCopy);
      Cell* to = reinterpret_cast<Cell*>(stage(index)) + first_row * transfer.pitch + x;
#pragma unroll 1
      for (int y = box.y + first_row; y < box.y + box.height; y += kRowsAtOnce, to += kRowsAtOnce * transfer.pitch) {
        __pipeline_memcpy_async(to, from + min(max(y, 0), views_.height - 1) * views_.width, 16);
      }
    }
    __pipeline_commit();
  }

  const PackedViews& views_;
  StagingWork work_;
};

/// One descriptor for each size of box that the tensor copy engine may be asked for.
struct TensorMaps {
  static constexpr int kPitches = 6, kHeights = 16;

  CUtensorMap maps[kPitches * kHeights];
  SizeClasses pitches, heights;

  __device__ bool shape(Transfer& transfer) const {
    const int pitch = pitches.index_for(transfer.box.width), height = heights.index_for(transfer.box.height);
    transfer.pitch = pitches.size_of(pitch), transfer.rows = heights.size_of(height);
    transfer.map = pitch * kHeights + height;
    return pitch < kPitches && height < kHeights;
  }
};

/// For boxes of up to a little over `tallest` rows, in any of the first `capacity` views of `slot`.
TensorMaps make_tensor_maps(const PackedViews& slot, int capacity, int cell_bytes, SizeClasses pitches, int tallest);

/// Whether this GPU has code in `kernel` for the tensor copy engine.
bool has_tensor_copies(const void* kernel);

/// From compute capability 9.0: the tensor copy engine fills a ring of stages, and warps wait on each other only when
/// one is a whole ring ahead.
template <class Cell>
class TensorStaging {
  static constexpr int kMostStages = 6;

 public:
  using Setup = TensorMaps;
  struct Shared {
    std::uint64_t filled[kMostStages], drained[kMostStages];

    __device__ void initialize() {
      for (int stage = 0; stage < kMostStages; ++stage) {
        cuda::ptx::mbarrier_init(&filled[stage], 1);
        cuda::ptx::mbarrier_init(&drained[stage], Tile::kWarps);
      }
      cuda::ptx::fence_proxy_async();
    }

    /// Must come before they are initialised again.
    __device__ void invalidate() {
      for (int stage = 0; stage < kMostStages; ++stage) {
        __mbarrier_inval(&filled[stage]);
        __mbarrier_inval(&drained[stage]);
      }
    }
  };

  __device__ TensorStaging(const Setup& setup, Shared& barriers, const PackedViews&, StagingWork work)
      : setup_(setup),
        barriers_(barriers),
        work_(work),
        stages_(min(work.memory_bytes / work.stage_bytes, +kMostStages)),
        lead_((stages_ + 1) / 2) {}

  __device__ void start() {
    if (threadIdx.x != 0) return;
    for (int index = 0; index < min(lead_, work_.count); ++index) fetch(index, index);
  }

  __device__ const std::byte* acquire(int index) {
    // The warps take turns to ask, so that none falls behind.
    if (warp_ == index % Tile::kWarps && index + lead_ < work_.count) {
      const bool wraps = stage_ + lead_ >= stages_;
      const int stage = stage_ + lead_ - (wraps ? stages_ : 0);
      // A fresh barrier counts as having finished the lap before the first.
      wait(barriers_.drained[stage], wraps ? lap_ : lap_ ^ 1);
      if (threadIdx.x % 32 == 0) fetch(index + lead_, stage);
    }
    wait(barriers_.filled[stage_], lap_);
    return work_.memory + stage_ * work_.stage_bytes;
  }

  __device__ void release() {
    __syncwarp();
    if (threadIdx.x % 32 == 0) cuda::ptx::mbarrier_arrive(&barriers_.drained[stage_]);
    if (++stage_ == stages_) stage_ = 0, lap_ ^= 1;
  }

 private:
  __device__ static void wait(std::uint64_t& barrier, unsigned parity) {
    while (!cuda::ptx::mbarrier_try_wait_parity(&barrier, parity)) {
    }
  }

  __device__ void fetch(int index, int stage) {
    namespace ptx = cuda::ptx;
    const Transfer transfer = work_.transfers[index];
    const int corner[3] = {transfer.box.x, transfer.box.y, transfer.view};
    ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, &barriers_.filled[stage],
                                   transfer.pitch * transfer.rows * sizeof(Cell));
    // A copy to space_cluster would be a system call on compute capability 12.0, with gigabytes of driver memory.
    ptx::cp_async_bulk_tensor(ptx::space_shared, ptx::space_global, work_.memory + stage * work_.stage_bytes,
                              &setup_.maps[transfer.map], corner, &barriers_.filled[stage]);
  }

  const Setup& setup_;
  Shared& barriers_;
  StagingWork work_;
  int stages_, lead_, stage_ = 0;
  unsigned lap_ = 0;
  int warp_ = __shfl_sync(~0U, threadIdx.x / 32, 0);  // The shuffle tells the compiler that a warp agrees on it.
};

}  // namespace conestream::gpu
