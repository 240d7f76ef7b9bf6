#pragma once

#include <cstdint>
#include <memory>

#include "stages/projection/projection_stack.hpp"

namespace conestream {

struct ElementStep;

struct ProjectorOptions {
  int gpu = 0;
  /// Of GPU memory, for copies that only make it faster. Without them it takes slower kernels.
  std::size_t most_scratch_bytes = SIZE_MAX;
  double least_tiled_samples = 0;  ///< As in OperatorOptions.
  bool portable_kernel = false;    ///< Works as a GPU without a tensor copy engine would.
};

/// A back end's loops and kernels behind Operators, which checks what it is given and says what each call does.
/// Every call returns when its work is done. One thread at a time may use it.
class Projector {
 public:
  virtual ~Projector() = default;

  /// Zeros that its steps can reach. A GPU reaches such host memory across the bus.
  virtual std::shared_ptr<void> allocate(std::size_t bytes, Location location) const = 0;

  /// For memory from allocate().
  virtual void clear(void* memory, std::size_t bytes, Location location) = 0;

  /// Between any two memories that it can reach, or ordinary host memory.
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;

  /// The volume is in the back end's own memory. The stack may also be in any host memory.
  virtual void project(const Volume& volume, const ProjectionStack& stack, Views views) = 0;
  virtual void backproject(const ProjectionStack& stack, const Volume& sum, Views views) = 0;

  virtual void apply(const ElementStep& step) = 0;
};

}  // namespace conestream
