#pragma once

#include <cstddef>
#include <memory>

#include "core/region.hpp"
#include "core/volume.hpp"
#include "pipeline/backend_choice.hpp"

namespace conestream {

/// Grows regions where each volume lies: on the GPU, on a stream of its own, or on the CPU's threads.
/// It keeps its buffers between calls. Any thread may call it, and calls take turns.
class RegionGrower {
 public:
  RegionGrower();
  ~RegionGrower();

  /// The volume may have any pixel type. Later calls leave the result alone for as long as it is held.
  /// Throws an InputError that names what is wrong with the request.
  Region grow(const Volume& volume, const GrowRequest& request);

  /// The size of the buffers, masks included.
  std::size_t working_bytes() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The volume where `backend` works on it: itself, or a copy on the GPU of one in host memory.
Volume placed_for(BackendKind backend, const Volume& volume);

/// A uint8 volume in host memory on the mask's grid, with 1 in the mask and 0 elsewhere.
Volume to_volume(const Mask& mask);

}  // namespace conestream
