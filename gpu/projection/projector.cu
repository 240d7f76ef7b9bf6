#include <algorithm>
#include <bit>

#include "core/error.hpp"
#include "gpu/projection/projection.cuh"
#include "gpu/projection/projector.hpp"
#include "gpu/projection/transpose.cuh"
#include "gpu/steps.cuh"
#include "stages/touched_memory.hpp"

namespace conestream::gpu {
namespace {

/// Consecutive views of a group, as kernels take them.
struct Batch {
  float* stack;
  const ViewRays* rays;
  std::span<const ViewRays> on_host;  ///< These keep their places in the whole stack.
};

class GpuProjector final : public Projector {
 public:
  explicit GpuProjector(const ProjectorOptions& options) : options_(options) {}

  std::shared_ptr<void> allocate(std::size_t bytes, Location location) const override {
    const OnDevice on(options_.gpu);
    if (location == Location::host) return allocate_pinned(bytes);
    std::shared_ptr<void> memory = allocate_device(bytes);
    gpu::clear(static_cast<std::byte*>(memory.get()), bytes, stream_);
    stream_.synchronize();
    return memory;
  }

  void clear(void* memory, std::size_t bytes, Location location) override {
    if (location == Location::host) return zero(memory, bytes);
    const OnDevice on(options_.gpu);
    gpu::clear(static_cast<std::byte*>(memory), bytes, stream_);
    stream_.synchronize();
  }

  void copy(void* to, const void* from, std::size_t bytes) override {
    const OnDevice on(options_.gpu);
    gpu::copy(static_cast<std::byte*>(to), static_cast<const std::byte*>(from), bytes, stream_);
    stream_.synchronize();
  }

  void project(const Volume& volume, const ProjectionStack& stack, Views views) override {
    const OnDevice on(options_.gpu);
    const PackedVolume packed = packer_.pack(volume.voxels<float>().data(), volume.grid.size, stream_);
    for (const ViewGroup& group : group_views(stack, views, volume.grid)) {
      const ProjectionJob job = job_for(packed, group);
      const GroupProjector project_batch = projector_for(job, group);
      for_each_batch(stack, group, projected_at_once(stack), [&](const Batch& batch) {
        const int count = static_cast<int>(batch.on_host.size());
        clear_unseen_rows(job.into(batch.stack, batch.rays, count), stream_);
        project_batch(batch.stack, batch.rays, count);
        for (int index = 0; index < count && stack.location == Location::host; ++index) {
          gpu::copy(stack.view(batch.on_host[index].view), staged(stack, index), stack.view_pixels(), stream_);
        }
      });
    }
  }

  void backproject(const ProjectionStack& stack, const Volume& sum, Views views) override {
    const OnDevice on(options_.gpu);
    for (const ViewGroup& group : group_views(stack, views, sum.grid)) {
      transpose_.begin(group, sum, options_.portable_kernel);
      for_each_batch(stack, group, Transpose::batch_views(group, sum.grid), [&](const Batch& batch) {
        for (int index = 0; index < std::ssize(batch.on_host) && stack.location == Location::host; ++index) {
          gpu::copy(staged(stack, index), stack.view(batch.on_host[index].view), stack.view_pixels(), stream_);
        }
        transpose_.add(batch.stack, batch.rays, batch.on_host, stream_);
      });
    }
  }

  void apply(const ElementStep& step) override {
    const OnDevice on(options_.gpu);
    queue_step(step, stream_);
    stream_.synchronize();
  }

 private:
  static ProjectionJob job_for(const PackedVolume& volume, const ViewGroup& group) {
    // The rounding errors of the partial sums average out only if a ray has enough of them.
    const auto planes = static_cast<unsigned>(std::min(volume.size[0], volume.size[1]));
    return {.volume = volume,
            .columns = group.columns,
            .rows = group.rows,
            .seen_rows = group.is_upright ? group.seen_rows : Span{0, group.rows - 1},
            .planes_a_sum = static_cast<int>(std::bit_floor(std::clamp(planes / 16, 4U, 16U)))};
  }

  GroupProjector projector_for(const ProjectionJob& job, const ViewGroup& group) {
    if (!group.is_upright) return project_by_rays(job, stream_);
    const double rays = static_cast<double>(group.views.size()) * job.columns * job.seen_rows.size();
    const double samples = rays * std::max(job.volume.size[0], job.volume.size[1]);
    if (!options_.portable_kernel && samples >= options_.least_tiled_samples) {
      if (auto by_tiles = project_by_tiles(job, group, planes_, options_.most_scratch_bytes, stream_)) return by_tiles;
    }
    if (auto by_sheets = project_by_sheets(job, group, stream_)) return by_sheets;
    return project_by_rays(job, stream_);
  }

  static int projected_at_once(const ProjectionStack& stack) {
    constexpr std::size_t kStagedPixels = 32 << 20, kMostViews = 8192;
    const std::size_t fitting = stack.location == Location::gpu ? kMostViews : kStagedPixels / stack.view_pixels();
    return static_cast<int>(std::clamp<std::size_t>(fitting, kViewsTogether, kMostViews)) / kViewsTogether *
           kViewsTogether;
  }

  /// Where a view of a stack in host memory lies while its batch is on the GPU.
  float* staged(const ProjectionStack& stack, int index) const { return staged_.data() + index * stack.view_pixels(); }

  /// Returns when all that `queue` queued is done.
  template <class Queue>
  void for_each_batch(const ProjectionStack& stack, const ViewGroup& group, int most_views, const Queue& queue) {
    const bool is_staged = stack.location == Location::host;
    const std::size_t batch_views = std::min<std::size_t>(most_views, group.views.size());
    std::vector<ViewRays> rays = group.views;
    for (std::size_t index = 0; index < rays.size() && is_staged; ++index) {
      rays[index].view = static_cast<int>(index % batch_views);
    }
    gpu::copy(rays_.reserve(rays.size()), rays.data(), rays.size(), stream_);
    float* const pixels = is_staged ? staged_.reserve(batch_views * stack.view_pixels()) : stack.view(0);
    for (std::size_t first = 0; first < rays.size(); first += batch_views) {
      const std::size_t count = std::min(batch_views, rays.size() - first);
      queue(Batch{pixels, rays_.data() + first, std::span(group.views).subspan(first, count)});
    }
    stream_.synchronize();
  }

  ProjectorOptions options_;
  Stream stream_;
  VolumePacker packer_;
  Transpose transpose_;
  DeviceArray<ViewRays> rays_;
  DeviceArray<std::byte> planes_;
  DeviceArray<float> staged_;
};

}  // namespace

std::unique_ptr<Projector> make_projector(const ProjectorOptions& options) {
  const OnDevice on(options.gpu);
  return std::make_unique<GpuProjector>(options);
}

void await_foreign(const void* pointer, int device) {
  const OnDevice on(device);
  cudaPointerAttributes found{};
  check(cudaPointerGetAttributes(&found, pointer));
  if (found.type != cudaMemoryTypeDevice && found.type != cudaMemoryTypeManaged) throw InputError("not in GPU memory");
  if (found.device != device) throw InputError("on GPU {}, but the operators work on GPU {}", found.device, device);
  check(cudaDeviceSynchronize());
}

}  // namespace conestream::gpu
