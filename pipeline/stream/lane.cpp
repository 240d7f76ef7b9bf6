#include "pipeline/stream/lane.hpp"

#include <algorithm>

#include "core/setup/detector.hpp"
#include "pipeline/backend_factory.hpp"

namespace conestream {
namespace {

std::size_t buffer_stride(const ViewLayout& layout) {
  constexpr std::size_t kAlignment = 256;
  return (layout.frame_bytes() + kAlignment - 1) / kAlignment * kAlignment;
}

/// Parts of one block, since pinning memory costs by the call as well as by the byte.
std::vector<std::shared_ptr<void>> frame_buffers(const std::shared_ptr<void>& block, const ViewLayout& layout,
                                                 int batch_views) {
  std::vector<std::shared_ptr<void>> buffers(ViewGraph::buffer_count(batch_views));
  for (std::size_t index = 0; index < buffers.size(); ++index)
    buffers[index] = {block, static_cast<std::byte*>(block.get()) + index * buffer_stride(layout)};
  return buffers;
}

}  // namespace

Lane::Lane(const ScanPlan& plan, BackendKind kind, const BackendOptions& options, bool fixed_batches, Load load,
           const BackendMaker& make, const Lane* lender)
    : plan_(plan),
      batch_views_(options.batch_views),
      backend_(make(kind, plan, options)),
      frame_memory_(
          lender != nullptr && lender->batch_views_ >= batch_views_
              ? lender->frame_memory_
              : backend_->allocate_host(ViewGraph::buffer_count(batch_views_) * buffer_stride(plan.layout()))),
      graph_(
          frame_buffers(frame_memory_, plan.layout(), batch_views_), options, fixed_batches,
          {[this, load = std::move(load)](const Contribution& view, void* buffer) { return load(view, slab_, buffer); },
           [this](int slot, std::span<const BatchView> views) { return backend_->prepare(slot, views, depth_); },
           std::bind_front(&Lane::take, this)}) {}

std::span<float> Lane::part_of(const Volume& whole) const {
  if (!whole.data) return {};
  const std::span<float> rest = whole.voxels<float>().subspan(whole.grid.offset(0, 0, slab().first_slice));
  return rest.first(std::min(rest.size(), slab().grid.voxel_count()));
}

void Lane::warm_up(const Detector& detector) {
  const Detector plain{.columns = detector.columns,
                       .rows = detector.rows,
                       .values = Values::line_integrals,
                       .binning = detector.binning};
  const PixelTables tables(plain, {});
  const auto buffer = backend_->allocate_host(plan_.layout().frame_bytes());
  const BatchView view =
      stage_frame(to_frame(Image<float>(plain.columns, plain.rows)), {}, tables, plan_.plan_view(0), buffer.get());
  backend_->set_pixel_tables(tables);
  backend_->begin(slab());
  backend_->prepare(0, std::vector(batch_views_, view), Backend::Depth::filtered);
  backend_->backproject(0);
  backend_->prepare(0, {&view, 1}, Backend::Depth::filtered);
  backend_->backproject(0);
  backend_->finish({}, {});
}

void Lane::begin(int slab_index, Backend::Depth depth) {
  const std::scoped_lock lock(sum_mutex_);
  slab_ = slab_index;
  depth_ = depth;
  views_done_ = 0;
  weight_deg_ = 0;
  held_.clear();
  backend_->begin(slab());
}

Interval Lane::take(const ViewGraph::Prepared& batch) {
  if (depth_ != Backend::Depth::filtered) return {};
  if (!batch.stays) return backproject(batch);
  held_.push_back(batch);
  return {};
}

void Lane::catch_up() {
  for (const auto& batch : std::exchange(held_, {})) backproject(batch);
}

Interval Lane::backproject(const ViewGraph::Prepared& batch) {
  const std::scoped_lock lock(sum_mutex_);
  const Interval interval = backend_->backproject(batch.slot);
  views_done_ += batch.new_views;
  weight_deg_ += batch.weight_deg;
  return interval;
}

FinishedSlab Lane::finish(std::span<float> host) {
  const std::scoped_lock lock(sum_mutex_);
  weight_deg_ = 0;
  std::vector<int> slots;
  for (const auto& batch : std::exchange(held_, {})) {
    slots.push_back(batch.slot);
    views_done_ += batch.new_views;
  }
  return backend_->finish(slots, host);
}

bool Lane::with_partial_sum(const std::function<void(const Volume&, double)>& look) {
  const std::scoped_lock lock(sum_mutex_);
  if (weight_deg_ <= 0) return false;
  look(backend_->sum(), 180 / weight_deg_);
  return true;
}

}  // namespace conestream
