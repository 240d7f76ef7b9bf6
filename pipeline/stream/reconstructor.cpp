#include "pipeline/stream/reconstructor.hpp"

#include <tbb/parallel_invoke.h>
#include <tbb/task_arena.h>

#include <atomic>
#include <mutex>

#include "core/error.hpp"
#include "core/scan/message.hpp"
#include "pipeline/backend_factory.hpp"
#include "pipeline/stream/lag_queue.hpp"
#include "pipeline/stream/lane_team.hpp"
#include "pipeline/stream/measured_scan.hpp"
#include "pipeline/stream/ring_removal.hpp"
#include "pipeline/stream/scan_review.hpp"
#include "pipeline/stream/side_thread.hpp"
#include "pipeline/stream/tracked_scan.hpp"
#include "stages/plan/gap_watch.hpp"
#include "stages/plan/technique.hpp"
#include "stages/review/collimated_field.hpp"

namespace conestream {
namespace {

using Feed = Reconstructor::Feed;

Partition fitting_partition(const Setup& setup, BackendKind kind, Feed feed, int least_slabs) {
  Partition partition = partition_for(setup, kind, feed == Feed::live, least_slabs);
  const auto& size = setup.volume.grid.size;
  require_host_memory(partition.memory.host, fmt::format("volume.size {}x{}x{} from {} views", size[0], size[1],
                                                         size[2], setup.geometry.views()));
  return partition;
}

std::function<Frame()> loading_once(std::function<Frame()> load) {
  struct Kept {
    std::mutex mutex;
    Frame frame;
  };
  return [load = std::move(load), kept = std::make_shared<Kept>()] {
    const std::scoped_lock lock(kept->mutex);
    // A decoder that waits for other cores must not take up another lane's load of this very frame.
    if (!kept->frame.pixels) kept->frame = tbb::this_task_arena::isolate(load);
    return kept->frame;
  };
}

}  // namespace

Projection projection_of(const FrameMessage& message) {
  return {message.index, [frame = message.frame] { return frame; }, message.angle_deg, message.dose, message.kv,
          message.pose};
}

class Reconstructor::State {
 public:
  /// `lender` has the same detector and volume, and rests for as long as this is used. See TrackedScan.
  State(Setup setup, BackendKind kind, Feed feed, int least_slabs, const BackendMaker& make,
        const State* lender = nullptr)
      : setup_(std::move(setup)),
        feed_(feed),
        partition_(fitting_partition(setup_, kind, feed, least_slabs)),
        tracked_([=, this](Setup posed) {
          auto state = std::make_unique<State>(std::move(posed), kind, Feed::stored, least_slabs, make, this);
          return std::unique_ptr<Reconstructor>(new Reconstructor(std::move(state)));
        }),
        team_(partition_, kind, feed == Feed::live, std::bind_front(&State::load, this), make,
              lender != nullptr ? &lender->team_ : nullptr) {
    if (setup_.corrections.rings) rings_.emplace(partition_, kind, std::bind_front(&State::reread, this));
    if (feed == Feed::live && kind == BackendKind::cuda) {
      for (Lane& lane : team_.lanes()) lane.warm_up(setup_.detector);
    }
    if (lender != nullptr) {
      use_tables(lender->tables_);
    } else if (setup_.detector.values == Values::line_integrals || !setup_.detector.flat_field.flat.empty()) {
      use_tables(tables_for(setup_.detector));
    }
  }

  const Setup& setup() const { return setup_; }
  bool would_discard(const Frame& frame) const { return survey_frame(frame, *tables_).fault.has_value(); }
  std::vector<FrameCorrection> corrections() const {
    return tracked_.has_poses() ? tracked_.corrections() : review_.value().corrections();
  }
  int views_done() const { return tracked_.views_done().value_or(team_.views_done()); }
  LaneTeam& team() { return team_; }

  void set_flat_field(FlatField flat_field) {
    Detector detector = setup_.detector;
    detector.flat_field = std::move(flat_field);
    auto tables = tables_for(detector);
    team_.cancel();
    setup_.detector.flat_field = std::move(detector.flat_field);
    use_tables(std::move(tables));
  }

  void begin() {
    begin_pass();
    tracked_.clear();
    lag_.reset();
    if (!setup_.detector.lag.empty()) lag_.emplace(setup_.detector, plan_.views(), std::bind_front(&State::take, this));
  }

  void add(Projection projection) {
    const int view = projection.view;
    if (view < 0 || view >= std::ssize(projections_) || tracked_.has(view)) {
      throw Error("view {} is repeated, or belongs to no open scan", view);
    }
    tracked_.note(projection);
    // Once there are poses, this pass only makes the preview, and nobody watches that of stored frames.
    if (tracked_.has_poses() && feed_ == Feed::stored) return;
    projection.angle_deg = preview_angle_deg(projection, plan_);
    if (lag_) return lag_->add(std::move(projection));
    take(std::move(projection));
  }

  Reconstruction finish() {
    if (tracked_.has_poses()) return finish_tracked();
    const Stopwatch stopwatch;
    Reconstruction result;
    if (lag_) lag_->finish([this] { begin_pass(); });
    ViewLedger::Settlement settlement;
    const bool needs_redoing = drain_and_review(settlement, result);
    // The judgement changes no voxel, so the last batch need not wait for it.
    auto judgement = helper_.start([this] { return review_->judge(); });
    result.views_used = static_cast<int>(settlement.all.size());
    result.missing_views = settlement.missing_views;
    if (settlement.new_coverage) use_coverage(*settlement.new_coverage, settlement.new_field.value_or(plan_.field()));
    if (needs_redoing) object_reaches_gap_ = false;
    std::optional<MeasuredField> mask = review_->collimated_field(settlement.new_field, result.findings);
    if (!mask) mask = settlement.new_field;
    const bool is_first_pass_wrong = needs_redoing || settlement.new_coverage;
    if (rings_) remove_rings(settlement.all, is_first_pass_wrong, result);
    for (int round = 0; round < partition_.rounds(); ++round) {
      const bool starts_afresh = round > 0 || is_first_pass_wrong || rings_;
      if (starts_afresh) team_.begin_round(round, Backend::Depth::filtered);
      if (mask) team_.set_field(*mask);
      if (!settlement.corrections.empty()) team_.catch_up();
      std::ranges::for_each(starts_afresh ? settlement.all : settlement.corrections, push_);
      team_.drain(result.batches);
      collect_round(result, stopwatch);
    }
    result.findings.add(judgement.future.get());
    result.findings.add(settlement.findings);
    if (object_reaches_gap_) result.findings.add(object_in_gap_finding(plan_, field_));
    report_orbit(plan_.orbit(), result.findings);
    report_pixels({result.clamped_pixels, result.saturated_pixels}, result.findings);
    report_calibration(result.findings);
    result.technique = technique_of(setup_, plan_, voltages_of(settlement.all));
    if (is_to_be_refined(setup_, result.findings)) result.to_refine = hand_over(settlement.all, result.findings);
    projections_.clear();
    tracked_.clear();
    lag_.reset();
    return result;
  }

 private:
  Reconstruction finish_tracked() {
    const Stopwatch stopwatch;
    team_.cancel();
    projections_.clear();
    lag_.reset();
    return tracked_.finish(setup_, stopwatch);
  }

  std::vector<double> voltages_of(const std::vector<Contribution>& used) const {
    std::vector<double> voltages;
    for (const Contribution& each : used) {
      if (const std::optional<double> kv = projections_[each.view].kv) voltages.push_back(*kv);
    }
    return voltages;
  }

  void begin_pass() {
    team_.cancel();
    if (!tables_) use_tables(tables_for(setup_.detector));
    ledger_.clear();
    views_taken_ = 0;
    closing_view_ = -1;
    are_rings_removed_ = false;
    review_.emplace(setup_, plan_, *tables_);
    projections_.assign(plan_.views(), {});
    use_coverage(plan_.coverage(), plan_.field());
    // Ring correction redoes every view, and with stored frames nobody watches the first pass.
    const bool only_surveys = rings_ && feed_ == Feed::stored;
    team_.begin_round(0, only_surveys ? Backend::Depth::line_integrals : Backend::Depth::filtered);
  }

  void take(Projection projection) {
    const int view = projection.view;
    if (!projection.dose && !setup_.detector.doses.empty()) projection.dose = setup_.detector.doses.at(view);
    if (partition_.keeps_frames) projection.load = loading_once(std::move(projection.load));
    projections_[view] = std::move(projection);
    if (++views_taken_ == plan_.views() && feed_ == Feed::live) closing_view_ = view;
    ledger_.record(view, projections_[view].angle_deg, push_);
  }

  std::shared_ptr<const MeasuredScan> hand_over(const std::vector<Contribution>& used, const Findings& findings) {
    if (!setup_in_use_) setup_in_use_ = std::make_shared<const Setup>(setup_);
    MeasuredScan scan{.setup = setup_in_use_, .findings = findings};
    scan.frames.reserve(used.size());
    for (const Contribution& each : used) {
      Projection& projection = projections_[each.view];
      scan.frames.push_back(
          {each.view, std::move(projection.load), each.angle_deg, review_->correction(each.view), projection.kv});
      if (!review_->has_collimator()) scan.frames.back().correction.open_field = {};
    }
    if (!std::ranges::is_sorted(used, {}, &Contribution::view))
      std::ranges::sort(scan.frames, {}, &MeasuredFrame::view);
    report_voltages(scan);
    return std::make_shared<const MeasuredScan>(std::move(scan));
  }

  void report_calibration(Findings& findings) const {
    for (const auto& [severity, code, text] : setup_.detector.flat_field.findings) findings.add(severity, code, text);
    if (lag_) lag_->report(findings);
    report_water_curve(setup_.corrections, findings);
  }

  std::shared_ptr<const PixelTables> tables_for(const Detector& detector) const {
    return std::make_shared<const PixelTables>(detector, water_curve_of(setup_.corrections));
  }

  void use_tables(std::shared_ptr<const PixelTables> tables) {
    for (Lane& lane : team_.lanes()) lane.backend().set_pixel_tables(*tables);
    tables_ = std::move(tables);
    // The copy takes milliseconds, which a live scan cannot spare at its end.
    setup_in_use_ = feed_ == Feed::live ? std::make_shared<const Setup>(setup_) : nullptr;
  }

  void use_coverage(const Coverage& coverage, const MeasuredField& field) {
    coverage_ = coverage;
    field_ = field;
    object_reaches_gap_ = false;
  }

  void watch_gaps(const Contribution& contribution, const Frame& frame, const FrameCorrection& correction) {
    if (object_reaches_gap_ || field_.lines().gaps().empty()) return;
    const auto line_integral = [&](int column, int row) {
      return tables_->least_integral(frame, correction, column, row);
    };
    const MeasuredView view = collimated_view(plan_, contribution.view, contribution.angle_deg, correction.open_field);
    if (shows_object_at_gap(plan_, field_, view, line_integral)) object_reaches_gap_ = true;
  }

  /// The settlement is worked out while the last frame is loaded, and the frames are reviewed while it is prepared.
  /// Returns what review_frames() does.
  bool drain_and_review(ViewLedger::Settlement& settlement, Reconstruction& result) {
    ledger_.release_waiting(push_);
    auto needs_redoing = helper_.start([&] {
      settlement = ledger_.settle();
      team_.wait_until_loaded();
      const bool went_in_wrongly = review_frames(result);
      if (!result.discarded.empty()) settlement = ledger_.settle();
      return went_in_wrongly;
    });
    team_.drain(result.batches);
    return needs_redoing.future.get();
  }

  /// Only once every frame has been looked at is it known which views the scan has, and at what dose.
  /// Returns whether the views that are in the volume went in wrongly.
  bool review_frames(Reconstruction& result) {
    const auto [faults, needs_redoing, findings] = review_->settle([&](int view) { return projections_[view].load(); });
    for (const auto& [view, fault] : faults) {
      ledger_.withdraw(view);
      result.discarded.push_back({view, fault});
    }
    if (!faults.empty() && ledger_.empty()) {
      throw InputError("every frame was left out; view {} because {}", faults.begin()->first, faults.begin()->second);
    }
    result.findings = findings;
    return needs_redoing;
  }

  void collect_round(Reconstruction& result, const Stopwatch& stopwatch) {
    if (!result.volume.data) {
      result.volume = team_.take_host_volume();
      result.resident = team_.take_gpu_volume();
    }
    const FinishedSlab slab = team_.finish_round(result.volume, partition_.gathers_on_gpu ? result.resident : Volume{});
    if (!result.volume.data) result.volume = {slab.volume.grid, slab.volume.type, Location::host, slab.volume.data};
    if (!partition_.gathers_on_gpu) result.resident = team_.is_resident() ? slab.volume : result.volume;
    result.host_ms = stopwatch.milliseconds();
    result.resident_ms = result.host_ms - (team_.is_resident() ? slab.download_tail_ms : 0);
    // The last batch has no time yet if it was held back.
    if (Interval& last = result.batches.back().backproject; last.length() == 0) last = slab.last_batch;
    count_pixels(result);
  }

  void count_pixels(Reconstruction& result) {
    const PixelCounts counts = team_.pixel_counts();
    result.clamped_pixels += counts.clamped;
    result.saturated_pixels += counts.saturated;
  }

  void remove_rings(const std::vector<Contribution>& all, bool is_first_pass_wrong, Reconstruction& result) {
    if (is_first_pass_wrong) {
      team_.begin_round(0, Backend::Depth::line_integrals);
      std::ranges::for_each(all, push_);
      team_.drain(result.batches);
    }
    count_pixels(result);
    std::vector<int> views(all.size());
    std::ranges::transform(all, views.begin(), &Contribution::view);
    rings_->remove(views);
    are_rings_removed_ = true;
  }

  Image<float> reread(int view) const {
    return tables_->line_integrals(projections_[view].load(), review_->correction(view));
  }

  BatchView load(const Contribution& contribution, int slab, void* buffer) {
    if (!are_rings_removed_) return load_frame(contribution, slab, buffer);
    BatchView view{
        .plan = plan_.plan_view(contribution.view, contribution.angle_deg, contribution.share_deg, coverage_, slab),
        .line_integrals = rings_->corrected(contribution.view, buffer)};
    view.plan.correction = review_->correction(contribution.view);
    return view;
  }

  BatchView load_frame(const Contribution& contribution, int slab, void* buffer) {
    const Projection& projection = projections_[contribution.view];
    const Frame frame = projection.load();
    const auto is_faulty = [&] {
      return review_->survey(contribution.view, contribution.angle_deg, frame, projection.dose).fault.has_value();
    };
    if (is_read_in_place(frame, team_.lanes().front().backend())) buffer = nullptr;
    Span copied;
    if (buffer != nullptr && contribution.view == closing_view_) {
      // The volume waits for this frame alone, so other cores copy it while it is surveyed.
      const auto copy = [&] {
        const ViewPlan usual = plan_.plan_view(contribution.view, contribution.angle_deg, 0, coverage_, slab);
        copied = stage_rows_ahead(frame, *tables_, usual, buffer);
      };
      tbb::this_task_arena::isolate([&] { tbb::parallel_invoke(copy, is_faulty); });
    }
    const bool fault = is_faulty();
    // A faulty frame keeps its place in the batch, with no weight.
    ViewPlan plan =
        plan_.plan_view(contribution.view, contribution.angle_deg, fault ? 0 : contribution.share_deg, coverage_, slab);
    plan.is_first_visit = contribution.is_first_visit && !fault;
    // For rings every lane corrects the whole panel, so one alone counts its pixels and keeps it.
    const bool keeps = rings_ && slab == team_.first_slab();
    if (rings_) plan.counted_rows = keeps ? Span{} : plan.panel_rows;
    BatchView staged = stage_frame(frame, review_->correction(contribution.view), *tables_, plan, buffer, copied);
    if (keeps) staged.kept = rings_->place_for(contribution.view);
    if (!fault) watch_gaps(contribution, frame, staged.plan.correction);
    return staged;
  }

  Setup setup_;
  std::shared_ptr<const Setup> setup_in_use_;  ///< A copy that a refinement can keep while the flat field changes.
  Feed feed_;
  Partition partition_;
  const ScanPlan& plan_ = partition_.plan;
  std::shared_ptr<const PixelTables> tables_;
  ViewLedger ledger_{plan_};
  ViewLedger::Release push_ = [this](const Contribution& contribution) { team_.push(contribution); };
  std::vector<Projection> projections_;
  Coverage coverage_ = plan_.coverage();  ///< Changes only while the lanes are idle.
  MeasuredField field_ = plan_.field();   ///< Likewise.
  std::atomic<bool> object_reaches_gap_ = false;
  int views_taken_ = 0;
  std::atomic<int> closing_view_ = -1;  ///< The one that made a live scan whole.
  SideThread helper_;
  std::optional<ScanReview> review_;
  std::optional<LagQueue> lag_;
  std::optional<RingRemoval> rings_;
  bool are_rings_removed_ = false;  ///< Changes only while the lanes are idle.
  TrackedScan tracked_;
  LaneTeam team_;  // Last, so that it stops before what it uses goes.
};

Reconstructor::Reconstructor(Setup setup, BackendKind backend, Feed feed, int least_slabs, const BackendMaker& make)
    : state_(std::make_unique<State>(std::move(setup), backend, feed, least_slabs, make)) {}

Reconstructor::Reconstructor(std::unique_ptr<State> state) : state_(std::move(state)) {}

Reconstructor::~Reconstructor() = default;

const Setup& Reconstructor::setup() const { return state_->setup(); }
void Reconstructor::set_flat_field(FlatField flat_field) { state_->set_flat_field(std::move(flat_field)); }
void Reconstructor::begin() { state_->begin(); }
void Reconstructor::add(Projection projection) { state_->add(std::move(projection)); }
bool Reconstructor::would_discard(const Frame& frame) const { return state_->would_discard(frame); }
Reconstruction Reconstructor::finish() { return state_->finish(); }
std::vector<FrameCorrection> Reconstructor::corrections() const { return state_->corrections(); }
int Reconstructor::views_done() const { return state_->views_done(); }

bool Reconstructor::with_partial_volume(const std::function<void(const Volume&, double)>& look) const {
  return state_->team().with_partial_volume(look);
}

}  // namespace conestream
