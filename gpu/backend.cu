#include <array>
#include <utility>

#include "core/error.hpp"
#include "core/support/buffer_pool.hpp"
#include "core/support/memory.hpp"
#include "gpu/backend.hpp"
#include "gpu/card.hpp"
#include "gpu/filter/preparation.cuh"
#include "gpu/projection/backprojection.cuh"
#include "gpu/projection/voxel_tile.cuh"

namespace conestream::gpu {
namespace {

/// The volume is finished and downloaded in up to this many parts, so that each is copied while the next is worked on.
constexpr int kFinishParts = 16;

/// Says when some work on a stream ran, by events.
class Timer {
 public:
  template <class Work>
  void queue(const Stream& stream, const Work& work) const {
    start_.record(stream);
    work();
    end_.record(stream);
  }

  Interval wait(const Event& epoch) const {
    end_.synchronize();
    const double start = start_.milliseconds_since(epoch);
    return {start, start + end_.milliseconds_since(start_)};
  }

 private:
  Event start_, end_;
};

class GpuBackend final : public Backend {
 public:
  GpuBackend(const ScanPlan& plan, const Tiling& tiling, const BackendOptions& options)
      : device_(options.gpu),
        shares_host_memory_(current_card().shares_host_memory),
        preparation_(plan, tiling.cell, options),
        prepared_(options.slots),
        sum_{plan.slabs().front().grid, PixelType::float32, Location::gpu},
        volumes_(std::bind_front(shares_host_memory_ ? allocate_mapped : allocate_device, sum_.bytes()),
                 options.ready_volumes) {
    for (int slot = 0; slot < options.slots; ++slot) {
      const PackedViews& views = slots_.emplace_back(plan.layout(), tiling, options.batch_views).views();
      backprojectors_.push_back(make_backprojector(tiling, views, options.batch_views, options.portable_kernel));
    }
  }

  /// Its memory must outlast any work that prepare() left behind.
  ~GpuBackend() override { cudaStreamSynchronize(preparation_.stream()); }

  std::shared_ptr<void> allocate_host(std::size_t bytes) const override {
    const OnDevice on(device_);
    return allocate_pinned(bytes);
  }

  bool reads_in_place(const void* pixels) const override {
    const OnDevice on(device_);
    cudaPointerAttributes memory{};
    check(cudaPointerGetAttributes(&memory, pixels));
    return memory.type == cudaMemoryTypeHost;
  }

  bool shares_host_memory() const override { return shares_host_memory_; }

  void set_pixel_tables(const PixelTables& tables) override {
    const OnDevice on(device_);
    preparation_.set_pixel_tables(tables);
  }

  void begin(const Slab& slab) override {
    const OnDevice on(device_);
    sum_.grid = slab.grid;
    finishing_ = slab.finishing;
    if (!sum_.data) sum_.data = volumes_.take();
    epoch_.record(stream_);
    clock_ = {};
    clear(voxels(), sum_.grid.voxel_count(), stream_);
    preparation_.begin();
    stream_.synchronize();
  }

  void set_field(const FieldOfView& field) override { finishing_.field = field; }

  Interval prepare(int slot, std::span<const BatchView> views, Depth depth) override {
    const OnDevice on(device_);
    const double start = clock_.milliseconds();
    const Event& frames_free = preparation_.prepare(views, depth, slots_[slot]);
    prepared_[slot].record(preparation_.stream());
    frames_free.synchronize();
    return {start, clock_.milliseconds()};
  }

  Interval backproject(int slot) override {
    const OnDevice on(device_);
    prepared_[slot].hold(stream_);
    backproject_timer_.queue(stream_, [&] {
      backprojectors_[slot](slots_[slot].views(), {voxels(), finishing_, {0, sum_.grid.size[2] - 1}}, stream_);
    });
    return backproject_timer_.wait(epoch_);
  }

  ViewTrace trace(const BatchView& view) override {
    const OnDevice on(device_);
    return preparation_.trace(view, slots_[0]);
  }

  PixelCounts pixel_counts() const override {
    const OnDevice on(device_);
    return preparation_.pixel_counts();
  }

  Volume sum() const override { return sum_; }

  FinishedSlab finish(std::span<const int> last_slots, std::span<float> host) override {
    const OnDevice on(device_);
    const int parts = static_cast<int>(blocks_for(sum_.grid.size[2], part_depth()));
    if (!last_slots.empty()) {
      for (const Stream* stream : {&stream_, &second_stream_}) prepared_[last_slots.back()].hold(*stream);
    }
    backproject_timer_.queue(stream_, [&] {
      // On two streams, one part's first blocks take the place of the other's last.
      for (int part = 0; part < parts; ++part) queue_part(part, last_slots, part % 2 == 0 ? stream_ : second_stream_);
      // The timer must also cover the last odd part, which is on the second stream.
      if (parts > 1) part_finished_[parts - 1 - parts % 2].hold(stream_);
    });
    for (int part = 0; part < parts; ++part) queue_download(part, host);
    const Interval interval = backproject_timer_.wait(epoch_);
    const Stopwatch tail;
    download_stream_.synchronize();
    return {std::exchange(sum_, Volume{sum_.grid, sum_.type, sum_.location}), interval, tail.milliseconds()};
  }

  void download(const Volume& volume, std::span<float> host) override {
    const OnDevice on(device_);
    copy(host.data(), volume.voxels<float>().data(), host.size(), stream_);
    stream_.synchronize();
  }

 private:
  float* voxels() const { return sum_.voxels<float>().data(); }

  int part_depth() const {
    return static_cast<int>(blocks_for(sum_.grid.size[2], kFinishParts * Tile::kDeep)) * Tile::kDeep;
  }

  Span slices_of(int part) const {
    return {part * part_depth(), std::min((part + 1) * part_depth(), sum_.grid.size[2]) - 1};
  }

  void queue_part(int part, std::span<const int> slots, const Stream& stream) {
    Target target{voxels(), finishing_, slices_of(part), slots.empty()};
    if (slots.empty()) backprojectors_.front()({}, target, stream);
    for (const int slot : slots) {
      target.is_last = slot == slots.back();
      backprojectors_[slot](slots_[slot].views(), target, stream);
    }
    part_finished_[part].record(stream);
  }

  void queue_download(int part, std::span<float> host) {
    const auto start = [&](int slice) { return std::min(sum_.grid.offset(0, 0, slice), host.size()); };
    const std::size_t first = start(slices_of(part).first), end = start(slices_of(part).last + 1);
    part_finished_[part].hold(download_stream_);
    copy(host.data() + first, voxels() + first, end - first, download_stream_);
  }

  int device_;
  bool shares_host_memory_;
  Finishing finishing_;
  Preparation preparation_;
  std::vector<Slot> slots_;
  std::vector<Backprojector> backprojectors_;
  std::vector<Event> prepared_;  ///< For each slot.
  Volume sum_;
  BufferPool volumes_;
  Stream stream_, second_stream_, download_stream_;
  Event epoch_;
  Stopwatch clock_;  ///< Starts with `epoch_`.
  std::array<Event, kFinishParts> part_finished_;
  Timer backproject_timer_;
};

}  // namespace

std::function<MemoryNeed(const BackendOptions&)> memory_model(const ScanPlan& plan, int device) {
  const OnDevice on(device);
  return [&plan, tiling = choose_tiling(plan), card = current_card()](const BackendOptions& options) {
    const std::size_t volumes = options.ready_volumes * Volume{plan.slabs().front().grid}.bytes();
    const std::size_t views = Preparation::bytes(plan.layout(), options.batch_views) +
                              options.slots * Slot::bytes(plan.layout(), tiling, options.batch_views);
    // Such a card has no memory of its own. Its one slab is the host's volume, which the caller counts.
    const std::size_t taken_from_host = views + (plan.slabs().size() > 1 ? volumes : 0);
    return MemoryNeed{.host = card.shares_host_memory ? taken_from_host : 0, .gpu = volumes + views};
  };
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
  return std::make_unique<GpuBackend>(plan, choose_tiling(plan), options);
}

}  // namespace conestream::gpu
