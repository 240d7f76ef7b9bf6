#include "service/scan_service.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/error.hpp"
#include "core/log.hpp"
#include "service/archive/scan_name.hpp"

namespace conestream {
namespace {

constexpr std::size_t kRivalsThatOpenAScan = 3;
constexpr std::size_t kRejectionsListed = 10;

using Match = HeldViews::Match;

std::string label_of(const Message& message) {
  const auto* frame = std::get_if<FrameMessage>(&message);
  return frame ? fmt::format("frame {} of scan '{}': ", frame->index, frame->scan.substr(0, kMaxScanNameBytes)) : "";
}

}  // namespace

ScanService::ScanService(std::vector<Setup> setups, BackendKind backend, ScanArchive& archive, ScanMonitor& monitor,
                         ScanListener on_finished, ReconstructorMaker make)
    : backend_(backend),
      protocols_(std::move(setups), backend, std::move(make)),
      archive_(archive),
      monitor_(monitor),
      on_finished_(std::move(on_finished)),
      health_(protocols_, archive, monitor) {
  if (archive.keeps_journals()) calibrations_.emplace(archive.root() / ".calibration");
  health_.set_journal_fault("");
  health_.check_readiness();
}

void ScanService::receive(const Message& message) {
  try {
    std::visit([&](const auto& each) { check_scan_name(each.scan), on(each); }, message);
  } catch (const std::exception& error) {
    reject(label_of(message) + error.what());
  }
}

void ScanService::reject(const std::string& cause) {
  rejections_ = {rejections_.count + 1, cause};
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

void ScanService::on(const StartMessage& start) {
  if (announced_ && announced_->start == start) return count_repeat();
  if (joins_open_scan(start)) return;
  finish(Ending::next_scan);
  spare_start_ = announced_ ? std::optional(announced_->start) : std::nullopt;
  drop_announcement(Ending::next_scan);
  tally_ = {.before_start = tally_.total()};
  monitor_.update([](ServiceState& state) { state.fresh_rejection.clear(); });
  announce(start, archive_.new_journal());
  health_.check_readiness();
  Protocol* protocol = protocols_.named_by(start);
  if (!protocol) throw InputError("the start of scan '{}': {}", start.scan, protocols_.why_unknown(start));
  protocol->set_replaying(false);
  protocol->close_used_sets();
  ++tally_.starts;
}

void ScanService::announce(const StartMessage& start, std::shared_ptr<ScanJournal> journal) {
  if (announced_) announced_->journal->discard();
  journal->describe({start.scan, start});
  monitor_.set_holding(start.scan, journal->holding());
  announced_ = {start, std::move(journal)};
}

/// A start may be repeated, or be overtaken by its first frames.
bool ScanService::joins_open_scan(const StartMessage& start) {
  if (!is_open(start.scan)) return false;
  const ScanRecord& record = open_->record();
  Protocol* protocol = protocols_.named_by(start);
  const auto suits = [&](const FrameMessage& message) { return protocol->suits(message); };
  const bool late = !record.plan.start && protocol && std::ranges::all_of(record.views.frames(), suits);
  if (!late && record.plan.start != start) return false;
  restart_ = Restart{start, record.views.now(), record.plan};
  if (!late) return count_repeat(), true;
  ++tally_.starts;
  open_->replan({start, {protocol}, protocol->flat_field()});
  show_open_scan();
  return true;
}

void ScanService::on(const EndMessage& end) {
  ++tally_.ends;
  if (is_open(end.scan)) {
    if (ReadingPlan plan = open_->record().plan; end.lifts_doubt && plan.is_doubted()) {
      plan.start->doubt.clear();
      open_->replan(std::move(plan));
    }
    finish(Ending::end_message);
  } else if (is_announced(end.scan)) {
    drop_announcement(Ending::end_message);
  } else if (const auto record = find_finished(end.scan); !open_ && record != finished_.end() && record->draft) {
    finish(Ending::end_message);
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
                                            : is_announced(message.scan) ? announced_->start
                                            : earlier != finished_.end() ? earlier->plan.start
                                                                         : std::nullopt;
  const ProtocolChoice choice = protocols_.choose(start, message);
  if (!choice.doubt.empty()) throw InputError("{}", choice.doubt);
  const bool is_replay = start && start->replay;
  choice.protocol->set_replaying(is_replay);
  if (!choice.protocol->calibrate(message)) return count_repeat();
  ++(message.kind == FrameKind::dark ? tally_.darks : tally_.flats);
  if (calibrations_ && !is_replay) calibrations_->add(*choice.protocol, message);
  if (is_announced(message.scan)) announced_->has_calibration = true;
  if (!open_ && choice.protocol->calibration_set(message.kind).count() == 1) health_.check_readiness();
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
  if (match == Match::conflict && !open_->would_replace(message)) return resolve_conflict(message);
  // A retake's frames also fall into the holes of the scan that it follows.
  const bool follows_rivals =
      !rivals_.empty() && message.index > rivals_.back().index && message.index < open_->record().views.highest();
  if (!follows_rivals) reject_rivals();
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
  if (open_) open_->record().draft.value().journal->keep_up();
}

/// A view that comes again with other pixels is a stray, unless a start or more like it show that a scan has begun.
void ScanService::resolve_conflict(const FrameMessage& message) {
  if (rivals_.empty()) before_rivals_ = open_->record().views.start_of_run_to(message.index);
  rivals_.push_back(message);
  // A scan that broke off after two views has no third to be rivalled.
  const auto enough = std::clamp<std::size_t>(open_->record().views.count(), 2, kRivalsThatOpenAScan);
  if (!restart_ && rivals_.size() < enough) return;
  const std::optional<Restart> restart = std::exchange(restart_, {});
  std::vector<FrameMessage> frames = open_->take_since(restart ? restart->mark : before_rivals_);
  std::ranges::move(std::exchange(rivals_, {}), std::back_inserter(frames));
  std::ranges::sort(frames, {}, &FrameMessage::index);
  if (restart) open_->replan(restart->plan_before);
  finish(Ending::next_scan);
  if (restart) announce(restart->start, archive_.new_journal());
  open_retake(frames);
}

void ScanService::reject_rivals() {
  for (const FrameMessage& rival : std::exchange(rivals_, {})) {
    reject(label_of(rival) + "this view has arrived before, with other pixels");
  }
}

bool ScanService::joins_finished_scan(const FrameMessage& message) {
  recall(message.scan);
  const auto record = find_finished(message.scan);
  if (record == finished_.end() || !record->plan.protocol().suits(message)) return false;
  const Match match = record->views.match(message);
  if (match == Match::repeat) return count_repeat(), true;
  if (match == Match::conflict) {
    if (!record->draft) return false;
    std::vector<FrameMessage> frames = record->take_since(record->views.start_of_run_to(message.index));
    frames.push_back(message);
    return open_retake(frames), true;
  }
  if (record->aborted) throw InputError("the scan was aborted");
  if (record->views.released()) return false;
  if (!record->draft) begin_revision(*record);
  if (!open_ && record == finished_.begin()) {  // The sender may only have paused, so the scan goes on in view.
    reopen_newest();
    add_to_open_scan(message);
  } else {
    record->add(message);
    if (!open_) last_activity_ = Clock::now(), record->draft.value().journal->keep_up();
  }
  return true;
}

void ScanService::begin_revision(ScanRecord& record) {
  const Draft& draft = record.draft.emplace(archive_.new_journal(), record.views.now());
  draft.journal->inherit(record.views.frames(), record.holding);
  show_draft(record);
}

void ScanService::reopen_newest() {
  open_.emplace(std::move(finished_.front()));
  finished_.pop_front();
}

void ScanService::open_new_scan(const FrameMessage& first) {
  const std::optional<StartMessage> spare = std::exchange(spare_start_, {});
  if (spare && spare->scan == first.scan && !is_announced(first.scan)) announce(*spare, archive_.new_journal());
  const auto start = is_announced(first.scan) ? std::optional(announced_->start) : std::nullopt;
  const ProtocolChoice choice = protocols_.choose(start, first);
  finish(Ending::next_scan);
  choice.protocol->set_replaying(start && start->replay);
  if (!start) health_.check_readiness();
  logging::info("scan '{}' has begun", first.scan);
  recallable_.erase(first.scan);
  ScanRecord record{first.scan, {start, choice, choice.protocol->flat_field()}, utc_now()};
  record.draft = Draft{start ? std::exchange(announced_, {})->journal : archive_.new_journal()};
  show_draft(record);
  open_.emplace(std::move(record));
  add_to_open_scan(first);
}

void ScanService::open_retake(const std::vector<FrameMessage>& frames) {
  open_new_scan(frames.front());
  for (std::size_t next = 1; next < frames.size(); ++next) receive(frames[next]);
}

void ScanService::show_draft(const ScanRecord& record) {
  record.journal_plan();
  monitor_.set_holding(record.name, record.draft.value().journal->holding());
}

void ScanService::show_open_scan() {
  monitor_.update([&](ServiceState& state) { state.live = open_->describe(); });
  if (open_->ready() && rivals_.empty() && !open_->record().views.ends_like_a_retake()) finish(Ending::all_views);
}

std::deque<ScanRecord>::iterator ScanService::find_finished(const std::string& name) {
  return std::ranges::find(finished_, name, &ScanRecord::name);
}

}  // namespace conestream
