#include "library/session_state.hpp"

#include <tbb/task_arena.h>

#include "core/log.hpp"
#include "pipeline/stream/partial_volume.hpp"
#include "stages/frames/frame_check.hpp"

namespace conestream::detail {
namespace {

static_assert(static_cast<Status>(ScanStatus::failed) == Status::failed);

template <class Work>
decltype(auto) naming_view(int view, const Work& work) {
  return naming(fmt::format("view {}", view), work);
}

}  // namespace

SessionState::SessionState(const Setup& setup, BackendKind backend, Reconstructor::Feed feed)
    : loads_(setup.geometry.views()),
      copies_(setup.geometry.views()),
      setup_(std::make_shared<const Setup>(setup)),
      engine_(setup_, backend, [feed](const Setup& wanted, BackendKind kind) {
        return std::make_shared<Reconstructor>(wanted, kind, feed);
      }) {
  engine_.use(backend);
}

std::optional<Slice> SessionState::slice(int axis, int index) {
  std::optional<Slice> slice;
  if (views_pushed_ == 0) return slice;
  reconstructor().with_partial_volume([&](const Volume& sum, double per_mm) {
    slice = to_slice(renderer_.slice(in_finished_units(sum, per_mm, setup().volume.water_per_mm), axis, index));
  });
  return slice;
}

void SessionState::begin() {
  const auto turn = take_turn();
  open();
  try {
    start();
  } catch (const InputError&) {
    is_started_ = false;  // The scan may yet bring the flats that it needs.
  }
}

void SessionState::calibrate(FrameKind kind, const FrameView& frame, std::optional<double> dose) {
  const auto turn = take_turn();
  require_open();
  if (views_pushed_ > 0) throw std::logic_error("darks and flats must come before the scan's first projection");
  check_frame_view(frame, setup().detector);
  check_readings({.dose = dose});
  flat_fields_.add(std::to_string(scans_opened_), {kind, calibration_frames_, frame_of(frame), dose});
  ++calibration_frames_;
  is_started_ = false;
}

void SessionState::push(int view, const FrameView& frame, const Readings& readings,
                        const std::shared_ptr<const void>* lender) {
  take(view, frame, readings, [&] {
    const bool is_borrowed = lender && is_packed(frame);
    Frame packed = is_borrowed ? frame_of(frame, *lender) : copies_.copy(view, frame);
    check_values(packed);
    if (is_borrowed) borrow(view, frame.pixels);
    return packed;
  });
}

void SessionState::push_from_gpu(int view, const FrameView& frame, const Readings& readings, void* cuda_stream) {
  take(view, frame, readings, [&] {
    if (backend() != BackendKind::cuda) throw InputError("the frame is in GPU memory, but the session is on the CPU");
    Frame packed = copies_.copy_from_gpu(view, frame, cuda_stream);
    check_values(packed);
    return packed;
  });
}

void SessionState::take(int view, const FrameView& frame, const Readings& readings, const Load& keep) {
  const auto turn = take_turn();
  require_open();
  start();
  Frame kept = naming_view(view, [&] {
    if (view < 0 || view >= std::ssize(loads_)) throw InputError("the views are 0 to {}", loads_.size() - 1);
    if (loads_[view]) throw InputError("this scan has that view already");
    check_frame_view(frame, setup().detector);
    check_readings(readings);
    return keep();
  });
  add(view, [kept = std::move(kept)] { return kept; }, readings);
}

Result SessionState::finish(LentFrames lent) {
  const auto turn = take_turn();
  require_open();
  if (views_pushed_ == 0) throw std::logic_error("the scan has no projection yet");
  return conclude(borrowed_.empty() || lent == LentFrames::keep);
}

Result SessionState::refine(const Progress& progress) {
  const auto turn = take_turn();
  if (!finished_) throw std::logic_error("there is no scan to refine: refine() comes once, after finish()");
  if (finished_->quick.needs_refining() && !finished_->to_refine) {
    throw std::logic_error("the scan's frames were given back: ask to keep them as you finish it, or push copies");
  }
  const Finished scan = std::exchange(finished_, std::nullopt).value();
  if (!scan.to_refine) return scan.quick;

  refining_thread_ = std::this_thread::get_id();
  const std::shared_ptr<void> however_it_ends(nullptr, [this](void*) {
    refining_thread_ = std::thread::id();
    drop_frames();
  });
  const auto between_steps = [&](double share, std::string_view step) {
    if (waiting_cancels_ > 0) throw Cancelled();
    if (progress) progress(share, std::string(step));
  };
  if (!refiner_) refiner_.emplace(backend());
  const ResultState& before = Access::state_of(scan.quick);
  ScanResult quick = before.result;
  const std::optional<RefinedResult> refined =
      tbb::this_task_arena::isolate([&] { return try_to_refine(*refiner_, *scan.to_refine, quick, between_steps); });
  if (!refined) {
    logging::warning("{}", quick.findings.all().back().text);
    return hand_out({std::move(quick), before.resident, before.views_used, before.missing_views});
  }
  logging::info("refined {}", summary_of(refined->facts));
  refined->result.findings.log("refined: ");
  return hand_out(refined_state(*refined, before));
}

void SessionState::cancel() {
  check_caller();  // A refused call must not stay counted, or it would cancel every later scan.
  ++waiting_cancels_;
  const auto turn = take_turn();
  --waiting_cancels_;
  // Only a new beginning stops the reconstructor, and takes the old sum out of sight.
  if (views_pushed_ > 0) tbb::this_task_arena::isolate([&] { reconstructor().begin(); });
  close();
  drop_frames();
}

Result SessionState::reconstruct(const std::vector<FrameView>& frames, const std::vector<Readings>& readings,
                                 LentFrames lent, const std::shared_ptr<const void>& owner) {
  check_frame_count(frames.size(), setup().geometry);
  if (!readings.empty() && readings.size() != frames.size()) {
    throw InputError("there are {} frames, but readings for {}", frames.size(), readings.size());
  }
  const auto readings_of = [&](int view) { return readings.empty() ? Readings{} : readings[view]; };
  for (int view = 0; view < std::ssize(frames); ++view) {
    naming_view(view, [&] { check_frame_view(frames[view], setup().detector), check_readings(readings_of(view)); });
  }
  const auto turn = take_turn();
  open();
  start();
  for (int view = 0; view < std::ssize(frames); ++view) {
    const auto load = [this, view, frame = frames[view], owner] {
      Frame packed = frame_of(frame, owner);
      naming_view(view, [&] { check_values(packed); });
      return packed;
    };
    add(view, load, readings_of(view));
  }
  return conclude(lent == LentFrames::keep);
}

void SessionState::check_caller() const {
  // The threads that do the work stay with the parent.
  if (getpid() != process_) throw std::logic_error("a session does not survive fork(): make one in each process");
  if (refining_thread_ == std::this_thread::get_id()) {
    throw std::logic_error("progress must not change its session: it can throw to end the refinement");
  }
}

std::unique_lock<std::mutex> SessionState::take_turn() {
  check_caller();
  return std::unique_lock(turn_);
}

void SessionState::open() {
  if (views_pushed_ > 0) throw std::logic_error("a scan is open: finish() or cancel() it first");
  is_open_ = true;
  ++scans_opened_;
  calibration_frames_ = 0;
  opened_at_ = std::chrono::system_clock::now();
  residents_.clear();
  drop_frames();
}

void SessionState::require_open() const {
  if (!is_open_) throw std::logic_error("no scan is open: call begin() first");
}

void SessionState::start() {
  if (is_started_) return;
  if (flat_fields_.lacks_flat()) {
    throw InputError("there is no flat: push flats before the projections, or give the configuration one");
  }
  flat_field_ = flat_fields_.flat_field(std::to_string(scans_opened_));
  tbb::this_task_arena::isolate([&] { engine_.begin(flat_field_); });
  is_started_ = true;
}

void SessionState::check_values(const Frame& frame) const {
  check_frame_values(frame, setup().detector.values, *flat_field_);
}

/// Refuses a buffer that is lent twice, as by a camera's ring of buffers. It would silently give a wrong volume.
void SessionState::borrow(int view, const void* pixels) {
  if (const auto [earlier, is_new] = borrowed_.emplace(pixels, view); !is_new) {
    throw InputError("its buffer is that of view {}, which is needed to the scan's end: push copies of a reused buffer",
                     earlier->second);
  }
}

void SessionState::add(int view, Load load, const Readings& readings) {
  loads_[view] = std::move(load);
  const auto unless_cancelled = [this, view] {
    if (waiting_cancels_ > 0) throw Cancelled();
    return loads_[view]();
  };
  ++views_pushed_;
  reconstructor().add({view, unless_cancelled, readings.angle_deg, readings.dose, readings.kv, pose_in(readings)});
}

Result SessionState::conclude(bool may_keep_frames) {
  Reconstruction made;
  try {
    made = tbb::this_task_arena::isolate([&] { return reconstructor().finish(); });
  } catch (...) {
    close();
    drop_frames();
    throw;
  }
  close();
  const bool needs_refining = made.to_refine != nullptr;
  if (!needs_refining || !may_keep_frames) {
    made.to_refine.reset();
    drop_frames();
  }
  ScanResult scan{.scan = {setup().protocol, {setup().patient_position}, opened_at_},
                  .findings = made.findings,
                  .hounsfield = setup().volume.water_per_mm.has_value(),
                  .technique = made.technique};
  scan.set_volumes(made.volume, made.resident);
  const Result result = hand_out({std::move(scan), {}, made.views_used, made.missing_views, needs_refining});
  made.findings.log();
  if (made.status() == ScanStatus::failed) throw ScanFailed(made.findings.refusal(), result);
  finished_ = {result, std::move(made.to_refine)};
  return result;
}

/// The session keeps the volume where the back end made it.
Result SessionState::hand_out(ResultState made) {
  if (Volume resident = std::exchange(made.result.resident, {}); resident.data) {
    made.resident = residents_.emplace_back(std::make_shared<Resident>(Resident{std::move(resident), grower_}));
  }
  return Access::make<Result>(std::make_shared<ResultState>(std::move(made)));
}

/// The reconstructor must be at rest.
void SessionState::close() {
  is_open_ = is_started_ = false;
  views_pushed_ = 0;
  borrowed_.clear();
}

void SessionState::drop_frames() {
  finished_.reset();
  std::ranges::fill(loads_, nullptr);
}

}  // namespace conestream::detail
