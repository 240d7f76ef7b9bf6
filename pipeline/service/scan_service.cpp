#include "pipeline/service/scan_service.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "core/error.hpp"
#include "core/log.hpp"
#include "pipeline/service/scan_name.hpp"

namespace conestream {
namespace {

constexpr std::size_t kScansRemembered = 64;
constexpr std::size_t kScansRevisable = 2;  // Only these keep their frames.
constexpr std::size_t kRivalsThatOpenAScan = 3;
constexpr std::size_t kRejectionsListed = 10;

using Match = HeldViews::Match;

std::string label_of(const Message& message) {
  const auto* frame = std::get_if<FrameMessage>(&message);
  return frame ? fmt::format("frame {} of scan '{}': ", frame->index, frame->scan.substr(0, kMaxScanNameBytes)) : "";
}

void log_result(const ScanReport& report) {
  const std::string line = fmt::format(
      "scan '{}' is {}: {} of {} views{}{}", report.id, status_name(report.status), report.views_used,
      report.views_planned,
      report.last_frame_ms ? fmt::format(", {:.1f} ms from the last frame to the volume", *report.last_frame_ms) : "",
      report.failure.empty() ? "" : "; " + report.failure);
  logging::write(report.status == ScanStatus::complete ? logging::Level::info : logging::Level::warning, line);
}

}  // namespace

ScanService::ScanService(std::vector<Setup> setups, BackendKind backend, ScanArchive& archive, ScanMonitor& monitor,
                         ScanListener on_finished)
    : backend_(backend),
      protocols_(std::move(setups), backend),
      archive_(archive),
      monitor_(monitor),
      on_finished_(std::move(on_finished)) {}

void ScanService::receive(const Message& message) {
  try {
    std::visit([&](const auto& each) { check_scan_name(each.scan), on(each); }, message);
  } catch (const std::exception& error) {
    reject(label_of(message) + error.what());
  }
}

void ScanService::reject(const std::string& cause) {
  ++tally_.rejected;
  if (tally_.rejected <= kRejectionsListed) {
    tally_.rejections.push_back(cause);
    logging::warning("rejected {}", cause);
  } else if (std::has_single_bit(tally_.rejected)) {  // A flood must not fill the disk with log.
    logging::warning("rejected {} messages so far, the last being {}", tally_.rejected, cause);
  }
  monitor_.update([&](ServiceState& state) { ++state.rejected_messages, state.fresh_rejection = cause; });
}

void ScanService::count_repeat() {
  ++tally_.repeated;
  monitor_.update([](ServiceState& state) { ++state.repeated_messages; });
}

void ScanService::tick(Clock::time_point now) {
  if (open_ && abort_request_ == open_->number()) return finish(Ending::abort);
  const auto is_idle = [&](const ScanRecord& record) {
    return now - last_activity_ > std::chrono::duration<double>(record.plan.protocol().setup().idle_timeout_s);
  };
  const auto is_due = [&](const ScanRecord& record) {
    return record.has_late_frames && (record.has_every_view() || is_idle(record));
  };
  if (open_ ? is_idle(open_->record()) : std::ranges::any_of(finished_, is_due)) finish(Ending::idle_timeout);
}

void ScanService::shut_down() {
  finish(Ending::shutdown);
  drop_announcement(Ending::shutdown);
}

void ScanService::on(const StartMessage& start) {
  if (announced_ == start) return count_repeat();
  if (joins_open_scan(start)) return;
  finish(Ending::next_scan);
  drop_announcement(Ending::next_scan);
  tally_ = {};
  monitor_.update([](ServiceState& state) { state.fresh_rejection.clear(); });
  announced_ = start;
  Protocol* protocol = protocols_.named_by(start);
  if (!protocol) throw InputError("the start of scan '{}': {}", start.scan, protocols_.why_unknown(start));
  protocol->close_used_sets();
}

/// A start may be repeated, or be overtaken by its first frames.
bool ScanService::joins_open_scan(const StartMessage& start) {
  if (!is_open(start.scan)) return false;
  const ScanRecord& record = open_->record();
  Protocol* protocol = protocols_.named_by(start);
  const auto suits = [&](const FrameMessage& message) { return protocol->suits(message); };
  const bool late = !record.plan.start && protocol && std::ranges::all_of(record.views.frames(), suits);
  if (!late && record.plan.start != start) return false;
  restart_ = Restart{start, record.views.count(), record.plan};
  if (!late) return count_repeat(), true;
  open_->replan({start, {protocol}, protocol->flat_field()});
  show_open_scan();
  return true;
}

void ScanService::on(const EndMessage& end) {
  if (is_open(end.scan)) {
    finish(Ending::end_message);
  } else if (is_announced(end.scan)) {
    drop_announcement(Ending::end_message);
  }
}

void ScanService::on(const FrameMessage& message) {
  if (message.kind != FrameKind::projection) return calibrate(message);
  if (is_open(message.scan)) return continue_open_scan(message);
  if (is_announced(message.scan) || !joins_finished_scan(message)) open_new_scan(message);
}

void ScanService::calibrate(const FrameMessage& message) {
  const auto earlier = find_finished(message.scan);
  const std::optional<StartMessage> start = is_open(message.scan)        ? open_->record().plan.start
                                            : is_announced(message.scan) ? announced_
                                            : earlier != finished_.end() ? earlier->plan.start
                                                                         : std::nullopt;
  const ProtocolChoice choice = protocols_.choose(start, message);
  if (!choice.doubt.empty()) throw InputError("{}", choice.doubt);
  if (!choice.protocol->calibrate(message)) return count_repeat();
  announced_calibration_ |= is_announced(message.scan);
  if (!is_open(message.scan)) return;
  last_activity_ = Clock::now();
  // After a second start they may be a retake's, so they go only to a scan that could not do without them.
  if (!restart_ || !open_->running()) open_->recalibrate();
}

void ScanService::continue_open_scan(const FrameMessage& message) {
  open_->record().plan.protocol().check(message);
  last_activity_ = Clock::now();
  const Match match = open_->record().views.match(message);
  if (match == Match::repeat) return count_repeat();
  if (match == Match::conflict) return resolve_conflict(message);
  reject_rivals();
  add_to_open_scan(message);
}

void ScanService::add_to_open_scan(const FrameMessage& message) {
  open_->add(message);
  last_activity_ = Clock::now();
  const Detector& detector = open_->record().plan.protocol().setup().detector;
  monitor_.update([&](ServiceState& state) {
    ++state.projections;
    state.frame = {message.frame, detector.orientation, detector.values};
  });
  show_open_scan();
}

/// A view that comes again with other pixels is a stray, unless a start or more like it show that a scan has begun.
void ScanService::resolve_conflict(const FrameMessage& message) {
  rivals_.push_back(message);
  if (!restart_ && rivals_.size() < kRivalsThatOpenAScan) return;
  std::vector<FrameMessage> frames = std::exchange(rivals_, {});
  const std::optional<Restart> restart = std::exchange(restart_, {});
  if (restart) {
    const std::vector<FrameMessage> misfiled = open_->take_after(restart->views_before);
    frames.insert(frames.begin(), misfiled.begin(), misfiled.end());
    open_->replan(restart->plan_before);
  }
  finish(Ending::next_scan);
  if (restart) announced_ = restart->start;
  open_new_scan(frames.front());
  for (std::size_t next = 1; next < frames.size(); ++next) receive(frames[next]);
}

void ScanService::reject_rivals() {
  for (const FrameMessage& rival : std::exchange(rivals_, {})) {
    reject(label_of(rival) + "this view has arrived before, with other pixels");
  }
}

bool ScanService::joins_finished_scan(const FrameMessage& message) {
  const auto record = find_finished(message.scan);
  if (record == finished_.end() || !record->plan.protocol().suits(message)) return false;
  const Match match = record->views.match(message);
  if (match == Match::repeat) return count_repeat(), true;
  if (match == Match::conflict) return false;
  if (record->aborted) throw InputError("the scan was aborted");
  if (record->views.released()) return false;
  if (!open_ && record == finished_.begin()) {  // The sender may only have paused, so the scan goes on in view.
    open_.emplace(std::move(*record));
    finished_.pop_front();
    add_to_open_scan(message);
  } else {
    record->views.add(message);
    record->has_late_frames = true;
    if (!open_) last_activity_ = Clock::now();
  }
  return true;
}

void ScanService::open_new_scan(const FrameMessage& first) {
  const std::optional<StartMessage> start = is_announced(first.scan) ? announced_ : std::nullopt;
  const ProtocolChoice choice = protocols_.choose(start, first);
  finish(Ending::next_scan);
  if (start) announced_.reset(), announced_calibration_ = false;
  logging::info("scan '{}' has begun", first.scan);
  open_.emplace(ScanRecord{first.scan, {start, choice, choice.protocol->flat_field()}});
  add_to_open_scan(first);
}

void ScanService::show_open_scan() {
  monitor_.update([&](ServiceState& state) { state.live = open_->describe(); });
  if (open_->ready()) finish(Ending::all_views);
}

/// Ends the open scan, if there is one, and then revises those whose late frames had to wait for it.
void ScanService::finish(Ending ending) {
  if (open_) {
    reject_rivals();
    restart_.reset();
    finished_.push_front(close(*std::exchange(open_, {}), ending));
  }
  for (std::size_t age = 0; age < finished_.size(); ++age) {
    ScanRecord& record = finished_[age];
    if (record.has_late_frames) record = close(OpenScan(std::move(record)), Ending::late_frames);
    if (age >= kScansRevisable || record.aborted || record.has_every_view()) record.views.release();
  }
  if (finished_.size() > kScansRemembered) finished_.pop_back();
}

ScanRecord ScanService::close(OpenScan scan, Ending ending) {
  std::string id = deliver(scan.finish(), ending);
  ScanRecord record = std::move(scan).into_record();
  record.id = std::move(id);
  record.aborted = ending == Ending::abort;
  record.has_late_frames = false;
  ++record.revision;
  return record;
}

/// A scan that never got a projection is reported too, unless it only brought darks and flats or was a repeat.
void ScanService::drop_announcement(Ending ending) {
  const std::optional<StartMessage> start = std::exchange(announced_, {});
  const bool calibration = std::exchange(announced_calibration_, false);
  if (!start || open_) return;
  const bool expected = ending == Ending::end_message && !calibration && find_finished(start->scan) == finished_.end();
  if (!expected && tally_.rejected == 0) return;
  ScanReport report{.scan = start->scan, .failure = "no usable projection arrived"};
  if (!tally_.rejections.empty()) report.failure += "; rejected " + tally_.rejections.front();
  if (const Protocol* protocol = protocols_.named_by(*start)) {
    report.protocol = protocol->name();
    report.views_planned = protocol->setup().geometry.views();
    report.missing_views.resize(report.views_planned);
    std::iota(report.missing_views.begin(), report.missing_views.end(), 0);
  }
  monitor_.update([](ServiceState& state) { state.frame.reset(); });  // It is another scan's.
  deliver({std::move(report)}, ending);
}

std::string ScanService::deliver(FinishedScan scan, Ending ending) {
  ScanReport& report = scan.report;
  report.ended_by = ending;
  report.messages = std::exchange(tally_, {});
  report.backend = backend_;
  report.finished_at = utc_now();
  archive_.claim_folder(report);
  // The revision of an older scan must not displace the newest on a screen or in navigation.
  const bool is_newest = ending != Ending::late_frames;
  // The swap leaves the scan before to be freed here, outside the monitor's lock.
  auto shown = std::make_shared<const FinishedScan>(FinishedScan{report, scan.volume, scan.resident});
  monitor_.update([&](ServiceState& state) {
    state.live.reset();
    state.fresh_rejection.clear();
    if (is_newest) state.latest.swap(shown);
    ++state.scans[static_cast<int>(report.status)];
  });
  if (is_newest && on_finished_) on_finished_(scan);
  log_result(report);
  std::string id = report.id;
  archive_.write(std::move(scan));
  return id;
}

std::deque<ScanRecord>::iterator ScanService::find_finished(const std::string& name) {
  return std::ranges::find(finished_, name, &ScanRecord::name);
}

}  // namespace conestream
