#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "pipeline/operators/operators.hpp"
#include "pipeline/stream/partition.hpp"
#include "stages/frames/rings.hpp"

namespace conestream {

/// Ring correction needs the mean of all views before it can backproject any. So a first pass over the frames leaves
/// their line integrals in a stack, and a second starts from there.
///
/// Where no memory holds the stack, the frames are read again for the mean and for each later pass, and corrected on
/// the host.
class RingRemoval {
 public:
  /// Reads a view's frame again, and corrects it. Many threads call it at once.
  using Reread = std::function<Image<float>(int view)>;

  /// The partition must outlive this.
  RingRemoval(const Partition& partition, BackendKind kind, Reread reread);

  /// Where the first pass is to leave a view's line integrals, if anywhere.
  float* place_for(int view) const { return stack_ ? stack_->view(view) : nullptr; }

  /// After the first pass: finds the rings in the views that the scan has, and takes them off.
  void remove(const std::vector<int>& views);

  /// After that, from any thread: a view's line integrals without rings. They may be put in the frame buffer.
  const float* corrected(int view, void* frame_buffer) const;

 private:
  Image<float> mean_of_frames(const std::vector<int>& views) const;

  const ScanPlan& plan_;
  RingFinder finder_;
  Reread reread_;
  std::optional<Operators> operators_;
  std::optional<ProjectionStack> stack_;
  Image<float> offsets_;
};

}  // namespace conestream
