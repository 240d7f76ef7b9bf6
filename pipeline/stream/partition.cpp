#include "pipeline/stream/partition.hpp"

#include <algorithm>
#include <numeric>

#include "core/error.hpp"
#include "core/setup.hpp"
#include "gpu/backend.hpp"
#include "gpu/device.hpp"
#include "pipeline/backend_factory.hpp"
#include "pipeline/stream/view_graph.hpp"

namespace conestream {
namespace {

std::vector<int> devices_of(const Setup& setup, BackendKind kind) {
  return kind == BackendKind::cuda ? setup.gpu.devices : std::vector{0};
}

/// What each lane may allocate.
std::size_t gpu_budget(const GpuSettings& settings, BackendKind kind) {
  std::size_t budget = SIZE_MAX;
  if constexpr (gpu::kBuilt) {
    if (kind != BackendKind::cuda) return budget;
    for (const int device : settings.devices) {
      // The rest is for kernels, cuFFT and region growing.
      const std::size_t allowed = std::min(gpu::free_memory(device) / 8 * 7, settings.memory_limit.value_or(SIZE_MAX));
      budget = std::min(budget, allowed / std::ranges::count(settings.devices, device));
    }
  }
  return budget;
}

/// Shares out the memory for one way of cutting a volume into slabs.
class Partitioner {
 public:
  Partitioner(const Setup& setup, BackendKind kind, bool is_live, std::size_t gpu_budget, ScanPlan slabs)
      : setup_(setup),
        is_gpu_(kind == BackendKind::cuda),
        is_live_(is_live),
        gpu_budget_(gpu_budget),
        devices_(devices_of(setup, kind)),
        partition_{std::move(slabs)},
        options_{.ready_volumes = is_live && partition_.slab_count() == 1 ? 2 : 1, .gpu = devices_.front()},
        need_(memory_model(kind, plan(), options_.gpu)) {
    fit_batch_on_gpu(best_batch_views(kind, plan()));
  }

  /// What a lane cannot do without.
  std::size_t gpu_need() const { return need_(options_).gpu; }

  Partition finish() && {
    fit_batch_in_host();
    if (is_gpu_ && !is_live_) add_slots();
    for (int lane = 0; lane < lane_count(); ++lane) partition_.lanes.emplace_back(options_).gpu = devices_[lane];
    if (setup_.corrections.rings) place_stack();
    if (partition_.slab_count() > 1) ease_slabs();
    return std::move(partition_);
  }

 private:
  const ScanPlan& plan() const { return partition_.plan; }
  int lane_count() const { return std::min(static_cast<int>(devices_.size()), partition_.slab_count()); }
  std::size_t volume_bytes() const { return Volume{setup_.volume.grid}.bytes(); }
  std::size_t held_volumes() const { return is_live_ ? 2 : 1; }

  /// Batches shrink before they crowd out the slab.
  void fit_batch_on_gpu(int most_views) {
    constexpr int kAmpleViews = 32;  // More gain too little to be worth another slab.
    const std::size_t slabs = options_.ready_volumes * Volume{plan().slabs().front().grid}.bytes();
    for (options_.batch_views = most_views; options_.batch_views > 1; options_.batch_views /= 2) {
      const std::size_t need = gpu_need();
      if (need <= gpu_budget_ || (options_.batch_views <= kAmpleViews && need - slabs <= gpu_budget_ / 2)) return;
    }
  }

  /// With the pinned frames, the finished volumes and a live scan's own frames.
  MemoryNeed whole_need(const BackendOptions& options) const {
    MemoryNeed need = need_(options);
    const std::size_t frame = plan().layout().frame_bytes();
    need.host = lane_count() * (need.host + ViewGraph::buffer_count(options.batch_views) * frame);
    if (is_gpu_ || partition_.slab_count() > 1) need.host += held_volumes() * volume_bytes();
    // Intensities are usually 16 bits.
    if (is_live_) need.host += plan().views() * frame / (setup_.detector.values == Values::intensity ? 2 : 1);
    return need;
  }

  /// Batches shrink until they take at most half of the host memory that the rest leaves.
  void fit_batch_in_host() {
    BackendOptions least = options_;
    least.batch_views = 1;
    const std::size_t allowed = std::midpoint(whole_need(least).host, host_limit_);
    while (options_.batch_views > 1 && whole_need(options_).host > allowed) options_.batch_views /= 2;
    partition_.memory = whole_need(options_);
  }

  /// Downloading a volume takes about as long as backprojecting 256 views into it. If that many are held back to the
  /// end, each part of the volume goes to the host while the next is worked on. A live scan has no such backlog.
  void add_slots() {
    constexpr int kViewsADownload = 256, kMostSlots = 8;
    BackendOptions more = options_;
    more.slots =
        std::min(ViewGraph::kBusySlots + std::min(kViewsADownload, plan().views()) / more.batch_views, kMostSlots);
    const MemoryNeed need = whole_need(more);
    if (need.gpu > gpu_budget_ / 2 || need.host > host_limit_) return;
    options_ = more;
    partition_.memory = need;
  }

  /// Counts these bytes as used, if that much is left over on the GPU.
  bool claim_on_gpu(std::size_t bytes) {
    if (!is_gpu_ || partition_.memory.gpu + bytes > gpu_budget_) return false;
    partition_.memory.gpu += bytes;
    return true;
  }

  /// The same in host memory, where they may take half of what is left over.
  bool claim_in_host(std::size_t bytes) {
    if (partition_.memory.host + 2 * bytes > host_limit_) return false;
    partition_.memory.host += bytes;
    return true;
  }

  /// The stack takes only memory that is left over, since it saves less time than fewer slabs or larger batches do.
  void place_stack() {
    const std::size_t bytes = sizeof(float) * plan().views() * plan().layout().binned_pixels();
    if (lane_count() == 1 && claim_on_gpu(bytes)) {
      partition_.stack = Location::gpu;
    } else if (claim_in_host(bytes)) {
      partition_.stack = Location::host;
    }
  }

  /// These only make slabs quicker to use, so they too take only memory that is left over.
  void ease_slabs() {
    partition_.keeps_frames = !is_live_ && claim_in_host(plan().views() * plan().layout().frame_bytes());
    const bool has_first_gpu = std::ranges::count(devices_, gpu::kFirstGpu) > 0;
    partition_.gathers_on_gpu = has_first_gpu && claim_on_gpu(held_volumes() * volume_bytes());
    partition_.previews_on_gpu = is_live_ && partition_.gathers_on_gpu && claim_on_gpu(volume_bytes());
  }

  const Setup& setup_;
  bool is_gpu_, is_live_;
  std::size_t gpu_budget_, host_limit_ = host_memory_limit();
  std::vector<int> devices_;
  Partition partition_;
  BackendOptions options_;  ///< Of every lane, but for its GPU.
  MemoryModel need_;
};

}  // namespace

Partition partition_for(const Setup& setup, BackendKind kind, bool is_live, int least_slabs) {
  const auto& size = setup.volume.grid.size;
  const std::string what = fmt::format("volume.size {}x{}x{}", size[0], size[1], size[2]);
  require_host_memory(Volume{setup.volume.grid}.bytes(), what);
  const ScanPlan whole(setup);
  const int lanes = static_cast<int>(devices_of(setup, kind).size());
  const std::size_t budget = gpu_budget(setup.gpu, kind);
  for (int slabs = std::max(lanes, least_slabs);; slabs += std::max(slabs / 4 / lanes, 1) * lanes) {
    Partitioner partitioner(setup, kind, is_live, budget, whole.in_slabs(slabs));
    if (partitioner.gpu_need() <= budget) return std::move(partitioner).finish();
    if (slabs >= size[2]) {
      throw InputError("even one slice of {} needs {} of GPU memory, and {} is free or allowed by gpu.memory_limit_gb",
                       what, format_bytes(partitioner.gpu_need()), format_bytes(budget));
    }
  }
}

}  // namespace conestream
