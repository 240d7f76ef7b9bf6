// The part of ScanService that ends scans.

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/log.hpp"
#include "service/scan_service.hpp"

namespace conestream {
namespace {

constexpr std::size_t kScansRemembered = 64;
constexpr std::chrono::seconds kCheckInterval{1};
// A scan that has every view waits this long for an end message, if its last frames may be the first of a retake.
constexpr double kRetakeWaitS = 1;

void log_result(const FinishedScan& scan) {
  const ScanReport& report = scan.report;
  const ScanStatus status = scan.result.status();
  const std::string line = fmt::format(
      "scan '{}' {} {}: {} of {} views{}{}", report.id, status == ScanStatus::failed ? "has" : "is", name_of(status),
      report.views_used, report.views_planned,
      report.last_frame_ms ? fmt::format(", {:.1f} ms from the last frame to the volume", *report.last_frame_ms) : "",
      status == ScanStatus::failed ? "; " + scan.result.findings.failure() : "");
  logging::write(status == ScanStatus::complete ? logging::Level::info : logging::Level::warning, line);
  scan.result.findings.log(fmt::format("scan '{}': ", report.id));
}

}  // namespace

void ScanService::tick(Clock::time_point now) {
  watch_journals();
  const double quiet_s = std::chrono::duration<double>(now - last_activity_).count();
  const auto is_idle = [&](const ScanRecord& record) {
    return quiet_s > record.plan.protocol().setup().idle_timeout_s;
  };
  const auto is_due = [&](const ScanRecord& record) {
    if (!record.draft) return false;
    return is_idle(record) ||
           (record.has_every_view() && (!record.views.ends_like_a_retake() || quiet_s > kRetakeWaitS));
  };
  if (open_) {
    if (abort_request_ == open_->number()) return finish(Ending::abort);
    if (open_->ready() && quiet_s > kRetakeWaitS) return finish(Ending::all_views);
    if (is_idle(open_->record())) finish(Ending::idle_timeout);
  } else if (std::ranges::any_of(finished_, is_due)) {
    finish(Ending::idle_timeout);
  } else if (now >= next_check_) {
    next_check_ = Clock::now() + kCheckInterval;
    if (const std::string cause = protocols_.return_to_gpu(); !cause.empty()) health_.set_gpu_fault(cause);
    health_.check_readiness();
  }
}

void ScanService::watch_journals() {
  std::string cause = open_ ? open_->record().draft.value().journal->fault() : "";
  if (cause.empty() && announced_) cause = announced_->journal->fault();
  for (const ScanRecord& record : finished_) {
    if (cause.empty() && record.draft) cause = record.draft->journal->fault();
  }
  if (cause.empty() && calibrations_) cause = calibrations_->fault();
  health_.set_journal_fault(cause);
}

void ScanService::shut_down() {
  finish(Ending::shutdown);
  // A start with no frames yet stays in its journal, for the next process.
  if (tally_.rejected > 0) drop_announcement(Ending::shutdown);
  if (announced_) announced_->journal->flush();
}

/// Ends the open scan, if there is one, and then revises those whose late frames had to wait for it.
void ScanService::finish(Ending ending) {
  if (open_) {
    watch_journals();
    reject_rivals();
    // A start that only silence followed may be the next patient's, and must not name this one.
    if (restart_ && ending == Ending::idle_timeout && open_->record().views.count_since(restart_->mark) == 0) {
      open_->replan(restart_->plan_before);
      spare_start_ = restart_->start;
    }
    restart_.reset();
    if (open_->ready() && ending != Ending::abort) ending = Ending::all_views;
    finished_.push_front(close(*std::exchange(open_, {}), ending));
  }
  for (std::size_t age = 0; age < finished_.size(); ++age) {
    ScanRecord& record = finished_[age];
    drop_empty_draft(record);
    if (record.draft) record = close(OpenScan(std::move(record)), Ending::late_frames);
    if (age >= kScansRevisable || record.aborted || record.has_every_view()) record.views.release();
  }
  if (finished_.size() > kScansRemembered) finished_.pop_back();
  next_check_ = {};
}

ScanRecord ScanService::close(OpenScan scan, Ending ending) {
  if (const ScanRecord& open = scan.record(); open.views.count_since(open.draft.value().since) == 0) {
    monitor_.update([](ServiceState& state) { state.live.reset(); });
    return std::move(scan).into_record();
  }
  FinishedScan finished = scan.finish();
  ScanRecord record = std::move(scan).into_record();
  const Draft draft = std::exchange(record.draft, {}).value();
  if (ending != Ending::late_frames) finished.report.messages = std::exchange(tally_, {});
  finished.report.messages.projections = draft.projections;
  publish(finished, ending);
  record.id = finished.report.id;
  record.holding = draft.journal->holding();
  record.aborted = ending == Ending::abort;
  ++record.revision;
  draft.journal->end(record.views.frames(), ending_name(ending), record.id);
  finished.journal = draft.journal;
  archive_.write(std::move(finished));
  return record;
}

/// All the late frames that were to make a revision may have gone to a retake.
void ScanService::drop_empty_draft(ScanRecord& record) {
  if (!record.draft || record.views.count_since(record.draft->since) > 0) return;
  record.draft->journal->discard();
  record.draft.reset();
  monitor_.drop_holding(record.name);
}

/// A scan that never got a projection is reported too, unless it only brought darks and flats or was a repeat.
void ScanService::drop_announcement(Ending ending) {
  const std::optional<Announcement> announced = std::exchange(announced_, {});
  if (!announced) return;
  announced->journal->discard();
  const StartMessage& start = announced->start;
  const bool expected =
      ending == Ending::end_message && !announced->has_calibration && find_finished(start.scan) == finished_.end();
  if (open_ || (!expected && tally_.rejected == 0)) return monitor_.drop_holding(start.scan);
  FinishedScan scan{.report = {.scan = start.scan, .token = start.token}};
  ScanReport& report = scan.report;
  report.messages = std::exchange(tally_, {});
  report.backend = backend_;
  const std::string cause = report.messages.rejected > 0 ? "; rejected " + report.messages.rejections.front() : "";
  scan.result.findings.add(Severity::failed, "no_volume", "no usable projection arrived" + cause);
  if (const Protocol* protocol = protocols_.named_by(start)) {
    report.protocol = protocol->name();
    report.setup = protocol->shared_setup();
    report.views_planned = protocol->setup().geometry.views();
    report.missing_views.resize(report.views_planned);
    std::iota(report.missing_views.begin(), report.missing_views.end(), 0);
  }
  monitor_.update([](ServiceState& state) { state.frame.reset(); });  // It is another scan's.
  publish(scan, ending);
  announced->journal->end({}, ending_name(ending), report.id);
  archive_.write(std::move(scan));
}

/// Names the scan and shows it. Nothing is written yet, so the disk has no part in how soon it is seen.
void ScanService::publish(FinishedScan& scan, Ending ending) {
  ScanReport& report = scan.report;
  report.ended_by = ending;
  report.finished_at = utc_now();
  report.id = scan.result.scan.name = archive_.free_id(report.scan);
  // The revision of an older scan must not displace the newest on a screen or in navigation.
  const bool is_newest = ending != Ending::late_frames;
  // The swap leaves the scan before to be freed here, outside the monitor's lock.
  auto shown = std::make_shared<const FinishedScan>(scan);
  monitor_.update([&](ServiceState& state) {
    state.live.reset();
    state.fresh_rejection.clear();
    if (is_newest) state.latest.swap(shown);
    ++state.scans[static_cast<int>(scan.result.status())];
  });
  if (is_newest && on_finished_) on_finished_(scan.result);
  log_result(scan);
}

}  // namespace conestream
