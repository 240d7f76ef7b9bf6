#include "pipeline/operators/operators.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/support/memory.hpp"
#include "cpu/projection/projector.hpp"
#include "gpu/backend.hpp"
#include "gpu/device.hpp"
#include "gpu/projection/projector.hpp"
#include "pipeline/operators/argument_checks.hpp"
#include "pipeline/operators/spare_memory.hpp"
#include "pipeline/operators/stack_fdk.hpp"
#include "stages/filter/virtual_detector.hpp"
#include "stages/steps/element_step.hpp"

namespace conestream {
namespace {

/// Stacks may fill the GPU's memory up to two thirds, and copies for speed a quarter of a stated limit.
constexpr double kStackShare = 2.0 / 3, kScratchShare = 0.25;

std::size_t free_gpu_memory(int device) {
  if constexpr (gpu::kBuilt) return gpu::free_memory(device);
  return 0;
}

std::unique_ptr<Projector> make_projector(BackendKind kind, const OperatorOptions& options) {
  if constexpr (gpu::kBuilt) {
    if (kind == BackendKind::cuda) {
      if (options.gpu < 0) throw InputError("there is no GPU {}", options.gpu);
      const auto memory =
          static_cast<double>(std::min(options.gpu_memory_limit.value_or(SIZE_MAX), free_gpu_memory(options.gpu)));
      return gpu::make_projector({options.gpu, static_cast<std::size_t>(kScratchShare * memory),
                                  options.least_tiled_samples, options.portable_kernel});
    }
  }
  return cpu::make_projector();
}

/// The same values as one picture, for steps that take one.
Volume volume_of(Image<float>& picture) {
  return {{{picture.columns, picture.rows, 1}},
          PixelType::float32,
          Location::host,
          {std::shared_ptr<void>(), picture.pixels.data()}};
}

}  // namespace

Operators::Operators(BackendKind kind, const OperatorOptions& options)
    : kind_(kind),
      options_(options),
      projector_(make_projector(kind, options)),
      spares_(std::make_shared<SpareMemory>()) {}

Operators::Operators(Operators&&) noexcept = default;
Operators::~Operators() = default;

std::size_t Operators::held_on_gpu() const {
  std::size_t held = 0;
  for (const auto& [memory, bytes] : on_gpu_) held += memory.expired() ? 0 : bytes;
  return held;
}

std::size_t Operators::left_of_gpu_limit() const {
  return options_.gpu_memory_limit.value_or(SIZE_MAX) - held_on_gpu();
}

void Operators::free_idle_spares() { spares_->free_idle(); }

std::shared_ptr<void> Operators::allocate(std::size_t bytes, Location location) {
  check_location(location);
  if (!options_.recycles) return allocate_new(bytes, location);
  if (std::shared_ptr<void> spare = spares_->take({location, bytes})) {
    projector_->clear(spare.get(), bytes, location);
    return spare;
  }
  // Spares of other sizes must not take the room that this needs.
  if (location == Location::gpu && bytes > std::min(left_of_gpu_limit(), free_gpu_memory(options_.gpu))) {
    spares_->free_all(Location::gpu);
  }
  return spares_->lend({location, bytes}, allocate_new(bytes, location));
}

std::shared_ptr<void> Operators::allocate_new(std::size_t bytes, Location location) {
  constexpr std::string_view kWhat = "a volume or a stack of views";
  if (location == Location::host) require_host_memory(bytes, kWhat);
  if (location == Location::gpu) check_gpu_limit(bytes, left_of_gpu_limit(), kWhat);
  std::shared_ptr<void> memory = projector_->allocate(bytes, location);
  std::erase_if(on_gpu_, [](const auto& made) { return made.first.expired(); });
  if (location == Location::gpu) on_gpu_.emplace_back(memory, bytes);
  return memory;
}

Volume Operators::make_volume(const Grid& grid) {
  check_grid(grid);
  Volume volume{grid, PixelType::float32, own_location()};
  volume.data = allocate(volume.bytes(), volume.location);
  return volume;
}

Volume Operators::make_host_volume(const Grid& grid) {
  check_grid(grid);
  Volume volume{grid, PixelType::float32, Location::host};
  volume.data = allocate(volume.bytes(), volume.location);
  return volume;
}

ProjectionStack Operators::make_stack(int columns, int rows, std::vector<Pose> poses) {
  Location location = Location::host;
  if (kind_ == BackendKind::cuda) {
    const std::size_t held = held_on_gpu();
    const std::size_t memory =
        std::min(held + free_gpu_memory(options_.gpu), options_.gpu_memory_limit.value_or(SIZE_MAX));
    const std::size_t bytes = ProjectionStack{columns, rows, poses}.bytes();
    const bool has_room = static_cast<double>(held + bytes) <= kStackShare * static_cast<double>(memory);
    if (has_room || spares_->has({Location::gpu, bytes})) location = Location::gpu;
  }
  return make_stack(columns, rows, std::move(poses), location);
}

ProjectionStack Operators::make_stack(int columns, int rows, std::vector<Pose> poses, Location location) {
  ProjectionStack stack{columns, rows, std::move(poses), location};
  check_size(stack);
  stack.data = allocate(stack.bytes(), location);
  return stack;
}

void Operators::copy(const Volume& from, const Volume& to) {
  check_location(from.location);
  check_location(to.location);
  if (from.grid.size != to.grid.size || from.type != to.type)
    throw InputError("the two volumes differ in size or type");
  projector_->copy(to.data.get(), from.data.get(), from.bytes());
}

void Operators::copy(const ProjectionStack& from, const ProjectionStack& to) {
  check_location(from.location);
  check_location(to.location);
  if (elements_of(from).size != elements_of(to).size) throw InputError("the two stacks differ in size");
  projector_->copy(to.data.get(), from.data.get(), from.bytes());
}

Volume Operators::to_backend(const Volume& volume) {
  if (volume.location == own_location()) return volume;
  const Volume there = make_volume(volume.grid);
  copy(volume, there);
  return there;
}

Volume Operators::to_host(const Volume& volume) {
  if (volume.location == Location::host) return volume;
  const Volume here = Volume::zeros(volume.grid, volume.type);
  copy(volume, here);
  return here;
}

ProjectionStack Operators::to_host(const ProjectionStack& stack) {
  if (stack.location == Location::host) return stack;
  const ProjectionStack here = make_stack(stack.columns, stack.rows, stack.poses, Location::host);
  copy(stack, here);
  return here;
}

void Operators::check_location(Location location) const {
  if (location == Location::gpu && kind_ == BackendKind::cpu) {
    throw InputError("the CPU back end cannot work on an array in GPU memory");
  }
}

void Operators::await_foreign([[maybe_unused]] const void* gpu_memory) const {
  check_location(Location::gpu);
  if constexpr (gpu::kBuilt) gpu::await_foreign(gpu_memory, options_.gpu);
}

void Operators::check(const ProjectionStack& stack, const Volume& volume, Views views) const {
  check_location(stack.location);
  check_location(volume.location);
  check_arguments(stack, volume, views);
}

void Operators::project(const Volume& volume, const ProjectionStack& stack, Views views) {
  check(stack, volume, views);
  if (!views.empty()) projector_->project(to_backend(volume), stack, views);
}

void Operators::backproject(const ProjectionStack& stack, const Volume& sum, Views views) {
  check(stack, sum, views);
  const Volume there = to_backend(sum);
  projector_->backproject(stack, there, views);
  if (there.data != sum.data) copy(there, sum);
}

void Operators::fdk(const ProjectionStack& stack, const Volume& volume, Views views, const Filter& filter,
                    bool fades_rows) {
  check(stack, volume, views);
  Setup setup = StackFdk::setup_for(stack, views, volume.grid, filter);
  const auto is_ready = [&] { return fdk_ && fdk_->setup() == setup && fdk_->fades_rows() == fades_rows; };
  if (options_.recycles && !is_ready()) fdk_.swap(other_fdk_);
  if (!is_ready()) {
    fdk_.reset();  // First, so that the memory of both is never held at once.
    // Spares count against the limit, so they would shrink its batches or leave it no room.
    if (options_.gpu_memory_limit) spares_->free_all(Location::gpu);
    fdk_ = std::make_unique<StackFdk>(std::move(setup), fades_rows, kind_,
                                      BackendOptions{.gpu = options_.gpu, .portable_kernel = options_.portable_kernel},
                                      left_of_gpu_limit());
  }
  fdk_->reconstruct(stack, views, volume);
}

ProjectionStack Operators::binned(const ProjectionStack& stack, int factor) {
  if (factor < 1 || factor > std::min(stack.columns, stack.rows)) {
    throw InputError("views of {}x{} cannot be binned by {}", stack.columns, stack.rows, factor);
  }
  const Detector detector{.columns = stack.columns, .rows = stack.rows, .binning = factor};
  std::vector<Pose> poses = stack.poses;
  for (Pose& pose : poses) pose = Panel::binned(pose, detector).pose;
  const ProjectionStack result = make_stack(stack.columns / factor, stack.rows / factor, std::move(poses));
  apply(BinPixels{elements_of(stack), elements_of(result), factor});
  return result;
}

Image<float> Operators::mean_view(const ProjectionStack& stack, Views views) {
  check_views(stack, views);
  Image<float> mean(stack.columns, stack.rows);
  const Volume sum = make_volume(volume_of(mean).grid);
  // In ascending order, so that the sum does not depend on that of `views`, and a run of neighbours at a time.
  std::vector<int> sorted(views.begin(), views.end());
  std::ranges::sort(sorted);
  for (std::size_t first = 0, end = 1; first < sorted.size(); first = end++) {
    while (end < sorted.size() && sorted[end] == sorted[end - 1] + 1) ++end;
    const Elements run{stack.view(sorted[first]), {stack.columns, stack.rows, static_cast<int>(end - first)}};
    apply(AddViews{run, elements_of(sum), 1.0F / static_cast<float>(views.size())});
  }
  copy(sum, volume_of(mean));
  return mean;
}

void Operators::subtract(const Image<float>& picture, const ProjectionStack& stack) {
  if (picture.columns != stack.columns || picture.rows != stack.rows)
    throw InputError("the picture is not of a view's size");
  const Volume there = make_volume({{picture.columns, picture.rows, 1}});
  projector_->copy(there.data.get(), picture.pixels.data(), there.bytes());
  apply(SubtractFromViews{elements_of(stack), elements_of(there)});
}

}  // namespace conestream
