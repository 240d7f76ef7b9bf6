#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/image.hpp"
#include "core/setup/filter.hpp"
#include "pipeline/backend_choice.hpp"
#include "stages/projection/projector.hpp"
#include "stages/steps/elements.hpp"

namespace conestream {

class SpareMemory;
class StackFdk;

struct OperatorOptions {
  int gpu = 0;
  std::optional<std::size_t> gpu_memory_limit;  ///< In bytes. Without one, it is what is free.
  bool portable_kernel = false;                 ///< Works as a GPU without a tensor copy engine would.
  /// A projection with fewer rays times planes is over before the tensor copy engine's kernel could be set up for it.
  double least_tiled_samples = 6e9;
  /// Keeps the memory of volumes and stacks that are let go, for the next of about that size. Freeing GPU memory waits
  /// for all work there, and pinning host memory is slow.
  bool recycles = false;
};

/// Projection, backprojection and FDK as plain functions of volumes and stacks, on either back end. Volumes are float,
/// per mm, unmasked, and on any grid. One step of an iteration looks like this:
///
///     operators.project(volume, predicted, subset);
///     operators.apply(step);   // Turns `predicted` into residuals. element_step.hpp says how to write a step.
///     operators.backproject(predicted, volume, subset);
///
/// Volumes and stacks may lie in the back end's memory or in the host's. The host's are copied there and back, a stack
/// a few views at a time, with the same result. Every call returns when its work is done, and throws an InputError for
/// arguments that do not fit together. One thread at a time may use it.
class Operators {
 public:
  explicit Operators(BackendKind kind, const OperatorOptions& options = {});
  Operators(Operators&&) noexcept;
  ~Operators();

  BackendKind kind() const { return kind_; }

  /// Zeros in the back end's memory.
  Volume make_volume(const Grid& grid);

  /// Zeros. They lie in the back end's memory if that leaves the operators room to work, and else in the host's.
  ProjectionStack make_stack(int columns, int rows, std::vector<Pose> poses);
  ProjectionStack make_stack(int columns, int rows, std::vector<Pose> poses, Location location);

  /// Zeros in host memory that the back end copies to fastest.
  Volume make_host_volume(const Grid& grid);

  /// Frees what `recycles` has kept, unless it was used since the last call.
  void free_idle_spares();

  /// Copies the values between two of the same size, wherever each lies.
  void copy(const Volume& from, const Volume& to);
  void copy(const ProjectionStack& from, const ProjectionStack& to);

  /// Each gives the same values where it says: its argument, or a copy.
  Volume to_backend(const Volume& volume);
  Volume to_host(const Volume& volume);
  ProjectionStack to_host(const ProjectionStack& stack);

  /// Sets these views to the volume's line integrals, by Joseph's method. The other views stay as they are.
  void project(const Volume& volume, const ProjectionStack& stack, Views views);

  /// Adds these views to the volume, by project()'s transpose. It samples each view once for each voxel, so bin views
  /// whose pixels are much finer than the voxels.
  void backproject(const ProjectionStack& stack, const Volume& sum, Views views);

  /// Sets the volume to the FDK reconstruction from these views. It is linear in them. With `fades_rows`, rows end in
  /// a short slope and not in a step, which suits residuals.
  /// It needs an orbit and an arc that a Reconstructor takes, and a grid along the world's axes.
  void fdk(const ProjectionStack& stack, const Volume& volume, Views views, const Filter& filter = {},
           bool fades_rows = false);

  /// Runs a step whose pointers are into volumes and stacks that this object made.
  void apply(const ElementStep& step) { projector_->apply(step); }

  /// Each pixel is the mean of a square of those of a stack that this object made. Pixels left over are dropped.
  ProjectionStack binned(const ProjectionStack& stack, int factor);

  /// The mean of these views of a stack that this object made.
  Image<float> mean_view(const ProjectionStack& stack, Views views);

  /// Takes a picture off every view of a stack that this object made.
  void subtract(const Image<float>& picture, const ProjectionStack& stack);

  /// For GPU memory that another library made: throws an InputError unless it is on this back end's GPU, and waits for
  /// all work there, since that library's may still be writing to it.
  void await_foreign(const void* gpu_memory) const;

 private:
  Location own_location() const { return kind_ == BackendKind::cuda ? Location::gpu : Location::host; }
  std::size_t held_on_gpu() const;
  std::size_t left_of_gpu_limit() const;
  std::shared_ptr<void> allocate(std::size_t bytes, Location location);
  std::shared_ptr<void> allocate_new(std::size_t bytes, Location location);
  void check_location(Location location) const;
  void check(const ProjectionStack& stack, const Volume& volume, Views views) const;

  BackendKind kind_;
  OperatorOptions options_;
  std::unique_ptr<Projector> projector_;
  /// Of the last call, since the next is likely to be the same. With `recycles`, also of the last that differed.
  std::unique_ptr<StackFdk> fdk_, other_fdk_;
  std::shared_ptr<SpareMemory> spares_;
  std::vector<std::pair<std::weak_ptr<void>, std::size_t>> on_gpu_;  ///< What it made there, and its bytes.
};

/// A volume or a stack without data gives absent elements.
inline Elements elements_of(const Volume& volume) { return {static_cast<float*>(volume.data.get()), volume.grid.size}; }
inline Elements elements_of(const ProjectionStack& stack) {
  return {static_cast<float*>(stack.data.get()), {stack.columns, stack.rows, stack.views()}};
}

}  // namespace conestream
