#pragma once

#include "gpu/runtime.cuh"
#include "stages/regions/tolls.hpp"

namespace conestream::gpu {

/// The GPU's launches for the steps of that name in RegionBackend.
class Contest {
 public:
  explicit Contest(const Stream& stream) : stream_(stream) {}

  Slot number_bricks(const Arena& arena);
  DepthCounts survey_valleys(const Volume& volume, const Arena& arena);

  /// `starts` are the seeds and then the rivals, in memory that kernels can read.
  void keep_won(const Arena& arena, float usual_depth, const Steps& steps, std::span<const Index3> starts,
                std::size_t seed_count);

 private:
  unsigned read(const unsigned* counter);

  const Stream& stream_;
  unsigned multiprocessors_ = device_attribute(cudaDevAttrMultiProcessorCount);
  DeviceArray<unsigned> counters_{3};
  PinnedArray<unsigned> host_counter_{1};
  DeviceArray<unsigned long long> depth_counts_{kDepthBins};
  PinnedArray<DepthCounts> host_depth_counts_{1};
};

}  // namespace conestream::gpu
