#pragma once

#include <memory>
#include <vector>

#include "core/setup.hpp"
#include "pipeline/backend_choice.hpp"
#include "stages/backend.hpp"
#include "stages/projection/projection_stack.hpp"

namespace conestream {

/// FDK of a stack's views. It is the streaming back end, which here starts from line integrals.
class StackFdk {
 public:
  /// A scan whose frames are these views. Throws an InputError unless the grid lies along the world's axes.
  static Setup setup_for(const ProjectionStack& stack, Views views, const Grid& grid, const Filter& filter);

  /// Throws an InputError if the trajectory cannot give a right volume, or if even batches of one view need more than
  /// `most_gpu_bytes`.
  StackFdk(Setup setup, bool fades_rows, BackendKind kind, BackendOptions options, std::size_t most_gpu_bytes);

  const Setup& setup() const { return setup_; }
  bool fades_rows() const { return plan_.layout().fades_rows; }

  void reconstruct(const ProjectionStack& stack, Views views, const Volume& volume);

 private:
  Setup setup_;
  ScanPlan plan_;
  int batch_views_;
  std::vector<BatchView> views_;
  std::unique_ptr<Backend> backend_;
};

}  // namespace conestream
