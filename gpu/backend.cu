#include <array>
#include <utility>

#include "core/buffer_pool.hpp"
#include "core/error.hpp"
#include "core/memory.hpp"
#include "gpu/backend.hpp"
#include "gpu/backprojection.cuh"
#include "gpu/preparation.cuh"

namespace conestream::gpu {
namespace {

constexpr int kFinishThreads = 128, kFinishDepth = 8;

__global__ void finish_kernel(float* sum, int3 size, Finishing finishing) {
  const int i = blockIdx.x * kFinishThreads + threadIdx.x, j = blockIdx.y, first_k = blockIdx.z * kFinishDepth;
  if (i >= size.x) return;
  const std::size_t slice = static_cast<std::size_t>(size.x) * size.y;
  float* const voxel = sum + first_k * slice + static_cast<std::size_t>(j) * size.x + i;
  float values[kFinishDepth];  // All the loads go out before the first store.
  for (int k = 0; k < kFinishDepth; ++k) values[k] = first_k + k < size.z ? voxel[k * slice] : 0;
  for (int k = 0; k < kFinishDepth; ++k) {
    if (first_k + k < size.z) voxel[k * slice] = finishing(values[k], i, j, first_k + k);
  }
}

/// Runs work on a stream and says when, by events.
class Timer {
 public:
  template <class Work>
  Interval run(const Stream& stream, const Event& epoch, const Work& work) const {
    start_.record(stream);
    work();
    end_.record(stream);
    stream.synchronize();
    const double start = start_.milliseconds_since(epoch);
    return {start, start + end_.milliseconds_since(start_)};
  }

 private:
  Event start_, end_;
};

class GpuBackend final : public Backend {
 public:
  GpuBackend(const ScanPlan& plan, CellKind cell, const BackendOptions& options)
      : device_(options.gpu),
        preparation_(plan, cell, options),
        slots_{Slot(plan.layout(), cell, options.batch_views), Slot(plan.layout(), cell, options.batch_views)},
        sum_{plan.slabs().front().grid, PixelType::float32, Location::gpu},
        volumes_([bytes = sum_.bytes()] { return allocate_device(bytes); }, options.ready_volumes) {
    for (int slot = 0; slot < kSlots; ++slot) {
      backprojectors_[slot] =
          make_backprojector(plan, cell, slots_[slot].views(), options.batch_views, options.portable_kernel);
    }
  }

  std::shared_ptr<void> allocate_host(std::size_t bytes) const override {
    const OnDevice on(device_);
    return allocate_pinned(bytes);
  }

  void set_pixel_tables(const PixelTables& tables) override {
    const OnDevice on(device_);
    preparation_.set_pixel_tables(tables);
  }

  void begin(const Slab& slab, const Image<float>& ring_offsets) override {
    const OnDevice on(device_);
    sum_.grid = slab.grid, finishing_ = slab.finishing;
    if (!sum_.data) sum_.data = volumes_.take();
    epoch_.record(stream_);
    clear(voxels(), sum_.grid.voxel_count(), stream_);
    preparation_.begin(ring_offsets);
    stream_.synchronize();
  }

  Interval prepare(int slot, std::span<const BatchView> views, Depth depth) override {
    const OnDevice on(device_);
    return prepare_timer_.run(preparation_.stream(), epoch_, [&] { preparation_.prepare(views, depth, slots_[slot]); });
  }

  Interval backproject(int slot) override {
    const OnDevice on(device_);
    return backproject_timer_.run(stream_, epoch_,
                                  [&] { backprojectors_[slot](slots_[slot].views(), finishing_, voxels(), stream_); });
  }

  ViewTrace trace(const BatchView& view) override {
    const OnDevice on(device_);
    return preparation_.trace(view, slots_[0]);
  }

  std::uint64_t clamped_pixels() const override {
    const OnDevice on(device_);
    return preparation_.clamped_pixels();
  }

  Image<float> line_integral_sum() const override {
    const OnDevice on(device_);
    return preparation_.line_integral_sum();
  }

  Volume sum() const override { return sum_; }

  Volume finish() override {
    const OnDevice on(device_);
    const auto [width, length, depth] = sum_.grid.size;
    const dim3 blocks(blocks_for(width, kFinishThreads), length, blocks_for(depth, kFinishDepth));
    finish_kernel<<<blocks, kFinishThreads, 0, stream_>>>(voxels(), {width, length, depth}, finishing_);
    check_launch();
    stream_.synchronize();
    return std::exchange(sum_, Volume{sum_.grid, sum_.type, sum_.location});
  }

  void download(const Volume& volume, std::span<float> host) override {
    const OnDevice on(device_);
    copy(host.data(), volume.voxels<float>().data(), host.size(), stream_);
    stream_.synchronize();
  }

 private:
  float* voxels() const { return sum_.voxels<float>().data(); }

  int device_;
  Finishing finishing_;
  Preparation preparation_;
  std::array<Slot, kSlots> slots_;
  std::array<Backprojector, kSlots> backprojectors_;
  Volume sum_;
  BufferPool volumes_;
  Stream stream_;
  Event epoch_;
  Timer prepare_timer_, backproject_timer_;
};

}  // namespace

MemoryNeed memory_need(const ScanPlan& plan, const BackendOptions& options) {
  const OnDevice on(options.gpu);
  return {.gpu = options.ready_volumes * Volume{plan.slabs().front().grid}.bytes() +
                 Preparation::bytes(plan.layout(), options.batch_views) +
                 Backend::kSlots * Slot::bytes(plan.layout(), choose_cell(plan), options.batch_views)};
}

std::size_t free_memory(int device) {
  int count = 0;
  check(cudaGetDeviceCount(&count));
  if (device >= count) throw InputError("gpu.devices names GPU {}, but this machine's are 0 to {}", device, count - 1);
  const OnDevice on(device);
  std::size_t free = 0, total = 0;
  check(cudaMemGetInfo(&free, &total));
  return free;
}

std::unique_ptr<Backend> make_backend(const ScanPlan& plan, const BackendOptions& options) {
  const OnDevice on(options.gpu);
  return std::make_unique<GpuBackend>(plan, choose_cell(plan), options);
}

}  // namespace conestream::gpu
