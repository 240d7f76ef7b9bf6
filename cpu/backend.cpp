#include "cpu/backend.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>

#include "core/support/buffer_pool.hpp"
#include "core/support/stopwatch.hpp"
#include "cpu/filter/preparation.hpp"
#include "cpu/projection/backprojection.hpp"
#include "stages/touched_memory.hpp"

namespace conestream::cpu {
namespace {

class CpuBackend final : public Backend {
 public:
  CpuBackend(const ScanPlan& plan, const BackendOptions& options)
      : preparation_(plan, options),
        sum_{plan.slabs().front().grid},
        volumes_([bytes = sum_.bytes()] { return allocate_zeros(bytes); }, options.ready_volumes) {
    const RowOrder order = best_row_order(plan.plan_view(0).projection, sum_.grid);
    for (int slot = 0; slot < options.slots; ++slot) slots_.emplace_back(plan.layout(), options.batch_views, order);
  }

  std::shared_ptr<void> allocate_host(std::size_t bytes) const override { return allocate_zeros(bytes); }
  bool reads_in_place(const void*) const override { return true; }
  bool shares_host_memory() const override { return true; }
  void set_pixel_tables(const PixelTables& tables) override { preparation_.set_pixel_tables(tables); }

  void begin(const Slab& slab) override {
    sum_.grid = slab.grid;
    finishing_ = slab.finishing;
    clock_ = {};
    preparation_.begin();
    if (!sum_.data) sum_.data = volumes_.take();
    zero(sum_.data.get(), sum_.bytes());
  }

  void set_field(const FieldOfView& field) override { finishing_.field = field; }

  Interval prepare(int slot, std::span<const BatchView> views, Depth depth) override {
    const double start = clock_.milliseconds();
    preparation_.find_line_integrals(views);
    if (depth == Depth::filtered) preparation_.filter(views, slots_[slot]);
    return {start, clock_.milliseconds()};
  }

  Interval backproject(int slot) override {
    const double start = clock_.milliseconds();
    cpu::backproject(slots_[slot], finishing_, sum_);
    return {start, clock_.milliseconds()};
  }

  ViewTrace trace(const BatchView& view) override { return preparation_.trace(view, slots_[0]); }
  PixelCounts pixel_counts() const override { return preparation_.pixel_counts(); }
  Volume sum() const override { return sum_; }

  FinishedSlab finish(std::span<const int> last_slots, std::span<float> host) override {
    Interval last_batch;
    for (const int slot : last_slots) last_batch = backproject(slot);
    mask_and_scale();
    download(sum_, host);
    return {std::exchange(sum_, Volume{sum_.grid}), last_batch};
  }

  void download(const Volume& volume, std::span<float> host) override {
    std::ranges::copy(volume.voxels<float>().first(host.size()), host.begin());
  }

 private:
  void mask_and_scale() {
    const Grid& grid = sum_.grid;
    tbb::parallel_for(0, grid.size[1], [&, width = grid.size[0]](int j) {
      const Finishing finishing = finishing_;  // A copy cannot overlap the voxels, so the loop vectorises.
      std::vector<Span> kept(width);
      for (int i = 0; i < width; ++i) kept[i] = finishing.kept_slices(i, j);
      for (int k = 0; k < grid.size[2]; ++k) {
        float* const line = &sum_.voxels<float>()[grid.offset(0, j, k)];
        for (int i = 0; i < width; ++i) line[i] = finishing(line[i], kept[i].contains(k));
      }
    });
  }

  Finishing finishing_;
  Preparation preparation_;
  std::vector<FilteredViews> slots_;
  Volume sum_;
  BufferPool volumes_;
  Stopwatch clock_;
};

}  // namespace

MemoryNeed memory_need(const ScanPlan& plan, const BackendOptions& options) {
  const ViewLayout& layout = plan.layout();
  return {.host = options.ready_volumes * Volume{plan.slabs().front().grid}.bytes() +
                  options.slots * FilteredViews::bytes(layout, options.batch_views) +
                  sizeof(float) * options.batch_views * layout.binned_pixels()};
}

std::unique_ptr<Backend> make_backend(const ScanPlan& plan, const BackendOptions& options) {
  return std::make_unique<CpuBackend>(plan, options);
}

}  // namespace conestream::cpu
