#pragma once

#include <cstdint>
#include <memory>

#include "core/region.hpp"

namespace conestream::gpu {

/// The usual way to grow a region on a GPU, to compare ours with. It thresholds into one mask, and grows a
/// second by a voxel a pass, eight voxels to a word, until nothing changes.
class PassByPass {
 public:
  /// For a float32 volume on the GPU whose rows are a multiple of 8 voxels.
  explicit PassByPass(const Volume& volume);
  ~PassByPass();

  /// With 6 neighbours.
  void grow(Index3 seed, ValueRange range);

  /// Of the last region.
  std::uint64_t voxel_count() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace conestream::gpu
