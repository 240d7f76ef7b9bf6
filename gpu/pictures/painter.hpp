#pragma once

#include <memory>

#include "core/image.hpp"

namespace conestream::gpu {

/// Has a stream of its own, and keeps its buffers between calls.
class Painter {
 public:
  Painter();
  ~Painter();

  /// Fills `image` from one of the pictures in stages/pictures/, whose data is on the GPU.
  template <class Picture, class Pixel>
  void paint(const Picture& picture, Image<Pixel>& image);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace conestream::gpu
