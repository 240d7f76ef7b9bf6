#include "pipeline/reconstructor.hpp"

#include <atomic>
#include <mutex>

#include "core/error.hpp"
#include "core/memory.hpp"
#include "pipeline/backend_factory.hpp"
#include "pipeline/view_graph.hpp"
#include "stages/rings.hpp"

namespace conestream {
namespace {

using Feed = Reconstructor::Feed;

BackendOptions options_for(const Setup& setup, const ScanPlan& plan, BackendKind kind, Feed feed) {
  return {.batch_views = best_batch_views(kind, plan),
          .ready_volumes = feed == Feed::live ? 2 : 1,
          .sums_line_integrals = setup.corrections.rings};
}

MemoryNeed memory_need_of(const Setup& setup, const ScanPlan& plan, BackendKind kind, Feed feed) {
  const BackendOptions options = options_for(setup, plan, kind, feed);
  MemoryNeed need = backend_memory_need(kind, plan, options);
  const std::size_t frame_bytes = plan.layout().frame_bytes();
  need.host += ViewGraph::buffer_count(options.batch_views) * frame_bytes;
  // A live scan's frames are held for redoing. Intensities are usually 16 bits.
  if (feed == Feed::live)
    need.host += plan.views() * frame_bytes / (setup.detector.values == Values::intensity ? 2 : 1);
  return need;
}

std::unique_ptr<Backend> fitting_backend(const Setup& setup, const ScanPlan& plan, BackendKind kind, Feed feed) {
  const auto& size = plan.grid().size;
  require_host_memory(memory_need_of(setup, plan, kind, feed).host,
                      fmt::format("volume.size {}x{}x{} from {} views", size[0], size[1], size[2], plan.views()));
  return make_backend(kind, plan, options_for(setup, plan, kind, feed));
}

/// Unlike a plain mutex, it does not let a thread that locks again at once starve one that waits.
class FairMutex {
 public:
  void lock() {
    const std::scoped_lock next_in_line(queue_);
    owner_.lock();
  }
  void unlock() { owner_.unlock(); }

 private:
  std::mutex queue_, owner_;
};

}  // namespace

class Reconstructor::State {
 public:
  State(Setup setup, BackendKind kind, Feed feed)
      : setup_(std::move(setup)),
        feed_(feed),
        plan_(setup_),
        backend_(fitting_backend(setup_, plan_, kind, feed)),
        ledger_(plan_),
        graph_(*backend_, best_batch_views(kind, plan_), feed == Feed::stored,
               {std::bind_front(&State::load, this),
                [this](int slot, std::span<const BatchView> views) { return backend_->prepare(slot, views, depth_); },
                std::bind_front(&State::backproject, this)}) {
    if (feed == Feed::live && kind == BackendKind::cuda) warm_up(best_batch_views(kind, plan_));
    if (setup_.detector.values == Values::line_integrals || !setup_.detector.flat_field.flat.empty()) {
      use_detector(setup_.detector);
    }
  }

  const Setup& setup() const { return setup_; }
  int views_done() const { return views_done_; }

  void set_flat_field(FlatField flat_field) {
    Detector detector = setup_.detector;
    detector.flat_field = std::move(flat_field);
    graph_.cancel();
    use_detector(detector);
    setup_.detector.flat_field = std::move(detector.flat_field);
  }

  void begin() {
    graph_.cancel();
    if (!tables_) use_detector(setup_.detector);
    ledger_.clear();
    projections_.assign(plan_.views(), {});
    coverage_ = plan_.coverage();
    // Ring correction redoes every view, and with stored frames nobody watches the first pass.
    const bool only_surveys = setup_.corrections.rings && feed_ == Feed::stored;
    start_pass(only_surveys ? Backend::Depth::line_integrals : Backend::Depth::filtered, {});
  }

  void add(Projection projection) {
    const int view = projection.view;
    if (view < 0 || view >= std::ssize(projections_) || ledger_.has(view)) {
      throw Error("view {} is repeated, or belongs to no open scan", view);
    }
    projections_[view] = std::move(projection);
    ledger_.record(view, projections_[view].angle_deg, [this](const Contribution& ready) { graph_.push(ready); });
  }

  Reconstruction finish() {
    const Stopwatch stopwatch;
    ViewLedger::Settlement settlement = ledger_.settle();
    Reconstruction result{.status = settlement.status,
                          .failure = settlement.failure,
                          .views_used = static_cast<int>(settlement.all.size()),
                          .missing_views = settlement.missing_views,
                          .batches = settle(settlement)};
    {
      const std::scoped_lock lock(sum_mutex_);
      weight_deg_ = 0;
      result.resident = backend_->finish();
    }
    result.resident_ms = stopwatch.milliseconds();
    result.volume = backend_->to_host(result.resident);
    result.host_ms = stopwatch.milliseconds();
    result.clamped_pixels = backend_->clamped_pixels();
    projections_.clear();
    return result;
  }

  bool with_partial_volume(const std::function<void(const Volume&, double)>& look) {
    const std::scoped_lock lock(sum_mutex_);
    if (weight_deg_ <= 0) return false;
    look(backend_->sum(), 180 / weight_deg_);
    return true;
  }

 private:
  void use_detector(const Detector& detector) {
    tables_ = PixelTables(detector, setup_.corrections.beam_hardening);
    backend_->set_pixel_tables(*tables_);
  }

  /// CUDA loads each kernel at its first launch, which would delay the first scan.
  void warm_up(int batch_views) {
    const Detector plain{.columns = setup_.detector.columns,
                         .rows = setup_.detector.rows,
                         .values = Values::line_integrals,
                         .binning = setup_.detector.binning};
    const PixelTables tables(plain, {});
    const auto buffer = backend_->allocate_frame();
    const BatchView view =
        stage_frame(to_frame(Image<float>(plain.columns, plain.rows)), {}, tables,
                    plan_.plan_view(0, plan_.coverage().angle(0), 1, plan_.coverage()), buffer.get());
    backend_->set_pixel_tables(tables);
    backend_->begin();
    backend_->prepare(0, std::vector(batch_views, view), Backend::Depth::filtered);
    backend_->prepare(0, {&view, 1}, Backend::Depth::filtered);
    backend_->backproject(0);
    backend_->finish();
  }

  void start_pass(Backend::Depth depth, const Image<float>& ring_offsets) {
    const std::scoped_lock lock(sum_mutex_);
    depth_ = depth;
    views_done_ = 0, weight_deg_ = 0;
    backend_->begin(ring_offsets);
  }

  std::vector<BatchTimes> run(const std::vector<Contribution>& contributions) {
    for (const Contribution& contribution : contributions) graph_.push(contribution);
    return graph_.drain();
  }

  std::vector<BatchTimes> settle(const ViewLedger::Settlement& settlement) {
    const bool rings = setup_.corrections.rings;
    if (!rings && !settlement.new_coverage) return run(settlement.corrections);
    Image<float> offsets;
    if (rings) {
      run(settlement.corrections);
      offsets = ring_offsets(backend_->line_integral_sum(), static_cast<int>(settlement.all.size()), plan_);
    }
    graph_.cancel();
    if (settlement.new_coverage) coverage_ = *settlement.new_coverage;
    start_pass(Backend::Depth::filtered, offsets);
    return run(settlement.all);
  }

  BatchView load(const Contribution& contribution, void* buffer) const {
    const Projection& projection = projections_[contribution.view];
    ViewPlan plan = plan_.plan_view(contribution.view, contribution.angle_deg, contribution.share_deg, coverage_);
    plan.is_first_visit = contribution.is_first_visit;
    return stage_frame(projection.load(), projection.dose, *tables_, plan, buffer);
  }

  Interval backproject(int slot, int new_views, double weight_deg) {
    if (depth_ != Backend::Depth::filtered) return {};
    const std::scoped_lock lock(sum_mutex_);
    const Interval interval = backend_->backproject(slot);
    views_done_ += new_views, weight_deg_ += weight_deg;
    return interval;
  }

  Setup setup_;
  Feed feed_;
  ScanPlan plan_;
  std::optional<PixelTables> tables_;
  std::unique_ptr<Backend> backend_;
  ViewLedger ledger_;
  std::vector<Projection> projections_;

  // These change only while the graph is idle.
  Coverage coverage_ = plan_.coverage();
  Backend::Depth depth_ = Backend::Depth::filtered;

  FairMutex sum_mutex_;
  double weight_deg_ = 0;
  std::atomic<int> views_done_ = 0;

  ViewGraph graph_;  // Last, so that it stops before what it uses goes.
};

MemoryNeed Reconstructor::memory_need(const Setup& setup, BackendKind backend, Feed feed) {
  return memory_need_of(setup, ScanPlan(setup), backend, feed);
}

Reconstructor::Reconstructor(Setup setup, BackendKind backend, Feed feed)
    : state_(std::make_unique<State>(std::move(setup), backend, feed)) {}

Reconstructor::~Reconstructor() = default;

const Setup& Reconstructor::setup() const { return state_->setup(); }
void Reconstructor::set_flat_field(FlatField flat_field) { state_->set_flat_field(std::move(flat_field)); }
void Reconstructor::begin() { state_->begin(); }
void Reconstructor::add(Projection projection) { state_->add(std::move(projection)); }
Reconstruction Reconstructor::finish() { return state_->finish(); }
int Reconstructor::views_done() const { return state_->views_done(); }

bool Reconstructor::with_partial_volume(const std::function<void(const Volume&, double)>& look) const {
  return state_->with_partial_volume(look);
}

}  // namespace conestream
