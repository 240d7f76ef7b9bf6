#include "service/scheduler.hpp"

#include <ranges>
#include <utility>

#include "service/scans/endings.hpp"

namespace conestream {

void Scheduler::replan(Scan& scan, ReadingPlan plan) {
  const ReadingPlan before = std::exchange(scan.plan, std::move(plan));
  scan.journal_plan();
  if (ScanFeed* feed = feed_of(scan)) feed->follow_plan(before);
}

void Scheduler::end(Scan& scan, Ending ending) {
  if (!scan.draft.value().ending) scan.draft->ending = ending;
}

bool Scheduler::can_be_read(const Scan& scan) {
  if (const ScanFeed* feed = feed_of(scan)) return feed->is_running();
  const ReadingPlan& plan = scan.plan;
  return plan.choice.doubt.empty() &&
         (plan.protocol().setup().detector.values == Values::line_integrals || !plan.flat_field->flat.empty());
}

void Scheduler::end_scans_left_by(const Origin& origin) {
  for (Scan& scan : roster_) {
    if (scan.is_under_way() && (scan.has_heard_from(origin) || scan.is_abandoned())) end(scan, Ending::next_scan);
  }
}

void Scheduler::end_idle_scans(ServiceClock::time_point now) {
  for (Scan& scan : roster_) {
    if (!scan.is_open()) continue;
    const double quiet_s = std::chrono::duration<double>(now - scan.last_activity).count();
    if (const auto ending = ending_after(scan, can_be_read(scan), quiet_s)) end(scan, *ending);
  }
}

void Scheduler::advance() {
  bool has_changed = false;
  while (true) {
    if (feed_ && !feed_->scan().draft.value().ending) feed_->catch_up();
    if (Scan* over = next_to_finish()) {
      finish(*over);
    } else if (feed_ || std::ranges::count(roster_, ScanState::waiting, &Scan::state) == 0) {
      break;
    } else {
      make_oldest_live();
    }
    has_changed = true;
  }
  if (has_changed) show();
}

void Scheduler::make_oldest_live() {
  Scan& oldest = *std::ranges::find(roster_ | std::views::reverse, ScanState::waiting, &Scan::state);
  oldest.move_to(ScanState::live);
  feed_.emplace(oldest);
}

Scan* Scheduler::next_to_finish() {
  for (const ScanState state : {ScanState::live, ScanState::waiting, ScanState::revising}) {
    if (state == ScanState::revising && feed_) break;
    for (Scan& scan : roster_ | std::views::reverse) {
      if (scan.state() != state) continue;
      if (const auto ending = ending_after(scan, can_be_read(scan), 0)) end(scan, *ending);
      if (scan.draft.value().ending) return &scan;
    }
  }
  return nullptr;
}

void Scheduler::finish(Scan& scan) {
  const ServiceClock::time_point began = ServiceClock::now();
  Draft& draft = scan.draft.value();
  Ending ending = draft.ending.value();
  log_.reject_strays(draft.challengers);
  // A start message that nothing of this scan followed may be the next patient's, and must not name this one.
  std::optional<Seam> spare;
  const bool was_broken_off =
      ending == Ending::idle_timeout || ending == Ending::next_scan || ending == Ending::shutdown;
  if (was_broken_off && draft.seam && draft.seam->start && scan.views.count_since(draft.seam->mark) == 0) {
    spare = draft.seam;
    replan(scan, spare->plan_before);
  }

  if (scan.views.count_since(draft.since) > 0) {
    if (!feed_of(scan)) {
      if (feed_) feed_->scan().move_to(ScanState::waiting);
      feed_.emplace(scan);
      show();  // Nobody may take this scan's partial volume for that of the one that was live.
    }
    feed_->catch_up();
    if (is_whole(scan, feed_->is_running()) && ending != Ending::abort) ending = Ending::all_views;
    const bool is_revising = scan.state() == ScanState::revising;
    publisher_.publish(scan, feed_->finish(), is_revising ? Ending::late_frames : ending, !is_revising);
  } else {  // All the late frames that were to make this revision have gone to a retake.
    draft.journal->discard();
    monitor_.drop_holding({scan.key, scan.revision.number + 1});
  }
  if (feed_of(scan)) feed_.reset();
  scan.move_to(ScanState::finished);
  roster_.supersede_abandoned_before(scan);
  roster_.close_old_scans([&](const Scan& old) { monitor_.close_holding(old.name, old.revision.id); });
  if (spare) on_spare_start_(spare->start.value(), spare->origin);

  // No message was read meanwhile, so that time does not count as the other senders' silence.
  const auto busy = ServiceClock::now() - began;
  for (Scan& other : roster_) {
    if (other.is_open()) other.last_activity += busy;
  }
}

void Scheduler::show() {
  std::vector<std::string> waiting;
  for (const Scan& scan : roster_) {
    if (scan.state() == ScanState::waiting) waiting.push_back(scan.name);
  }
  const bool has_live = feed_ && feed_->scan().state() == ScanState::live;
  const bool has_scans = has_live || !waiting.empty();
  if (!std::exchange(shows_scans_, has_scans) && !has_scans) return;
  std::optional<LiveScan> live = has_live ? std::optional(feed_->describe()) : std::nullopt;
  monitor_.update([&](ServiceState& state) {
    state.live.swap(live);
    state.waiting.swap(waiting);
    if (!has_live) return;
    const Detector& detector = feed_->scan().plan.protocol().setup().detector;
    state.frame = {feed_->scan().views.frames().back().frame, detector.orientation, detector.values};
  });
}

}  // namespace conestream
