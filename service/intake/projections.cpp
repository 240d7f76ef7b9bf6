#include <algorithm>
#include <utility>

#include "core/error.hpp"
#include "core/log.hpp"
#include "service/intake/intake.hpp"
#include "service/intake/seams.hpp"
#include "service/scans/endings.hpp"
#include "service/scans/retakes.hpp"
#include "service/scans/unannounced.hpp"

namespace conestream {
namespace {

using Match = HeldViews::Match;

/// Only a token proves that an earlier start message is also that of the frames to come.
std::optional<StartMessage> start_to_pass_on(const Scan* earlier, const Origin& origin) {
  return earlier && !origin.token.empty() ? earlier->plan.start : std::nullopt;
}

/// Whether the frame is good, and the one held for its view is blank, saturated or has NaN.
bool would_replace(const Scan& scan, const FrameMessage& message) {
  const Engine& engine = scan.plan.protocol().engine();
  return engine.would_discard(scan.views.frame_of(message.index).frame) && !engine.would_discard(message.frame);
}

/// Ends the scan, and begins another with its challengers.
void begin_retake(const ServiceParts& service, Scan& scan, const Origin& origin) {
  const std::vector<FrameMessage> challengers = std::exchange(scan.draft.value().challengers, {});
  Retake retake = take_retake_from(scan, challengers.front().index, origin);
  if (ScanFeed* feed = service.scheduler.feed_of(scan); feed && !(retake.frames.empty() && retake.doubtful.empty())) {
    feed->restart();
  }
  retake.frames.insert(retake.frames.end(), challengers.begin(), challengers.end());
  const bool has_own_start = retake.seam && retake.seam->start && retake.seam->origin.connection == origin.connection;
  const std::optional<StartMessage> start = has_own_start ? retake.seam->start : start_to_pass_on(&scan, origin);
  if (retake.seam && retake.seam->start) service.scheduler.replan(scan, retake.seam->plan_before);
  Scheduler::end(scan, Ending::next_scan);

  const std::string name = scan.name, calibration_key = scan.calibration_key;
  const auto pass_on = [&](Scan& next, const std::vector<FrameMessage>& frames, const Origin& from) {
    next.calibration_key = calibration_key;
    for (const FrameMessage& frame : frames) route(service, frame, from);
  };
  if (!retake.doubtful.empty()) {
    Scan& between = service.announcer.announce(name, retake.seam.value().origin);
    between.plan.custody_doubt = "its frames may be those of the scan before it, or of the one after";
    pass_on(between, retake.doubtful, retake.seam->origin);
  }
  pass_on(start ? service.announcer.announce(*start, origin) : service.announcer.announce(name, origin), retake.frames,
          origin);
}

/// Holds back a frame that conflicts with the scan, or that follows such frames. Returns false if the scan may take it.
bool challenges(const ServiceParts& service, Scan& scan, const FrameMessage& message, const Origin& origin) {
  std::vector<FrameMessage>& challengers = scan.draft.value().challengers;
  const bool conflicts = scan.views.match(message) == Match::conflict && !would_replace(scan, message);
  if (!conflicts && (challengers.empty() || dismisses_challengers(scan, message))) {
    service.log.reject_strays(challengers);
    return false;
  }
  const auto is_same = [&](const FrameMessage& each) {
    return each.index == message.index && fingerprint(each) == fingerprint(message);
  };
  if (std::ranges::any_of(challengers, is_same)) {
    service.log.count_repeat();
    return true;
  }
  challengers.push_back(message);
  if (!conflicts || challengers_prevail(scan)) begin_retake(service, scan, origin);
  return true;
}

void continue_scan(const ServiceParts& service, Scan& scan, const FrameMessage& message, const Origin& origin) {
  // Flats that are not averaged in yet may be on another scale than the ones before.
  static const FlatField unknown;
  scan.plan.protocol().check(message, scan.plan.awaits_flat_field ? unknown : *scan.plan.flat_field);
  scan.last_activity = ServiceClock::now();
  join(scan, origin, service.log);
  if (challenges(service, scan, message, origin)) return;
  ScanFeed* feed = service.scheduler.feed_of(scan);
  if (feed && scan.views.has(message.index)) feed->restart();
  scan.add(message, origin);
  if (feed) feed->catch_up();
  service.monitor.update([](ServiceState& state) { ++state.projections; });
  service.scheduler.show();
  // The volume of a scan that has every view does not wait for the disk.
  if (!scan.has_every_view()) scan.draft.value().journal->keep_up();
}

/// `owner` is announced, or is an earlier scan that this frame cannot join.
void begin_scan(const ServiceParts& service, const FrameMessage& first, const Origin& origin, Scan* owner) {
  Scan* announced = owner && owner->state() == ScanState::announced ? owner : nullptr;
  const std::optional<StartMessage> start = announced ? announced->plan.start : start_to_pass_on(owner, origin);
  const ProtocolChoice choice = service.protocols.choose(start, first, announced ? announced->calibration_key : "");
  service.scheduler.end_scans_left_by(origin);
  Scan& scan = announced ? *announced : service.announcer.announce(first.scan, origin);
  scan.hear_from(origin);
  scan.plan.start = start;
  service.announcer.admit(scan, first.index);
  if (!start) service.health.check_readiness();
  scan.may_be_a_remnant = !start && origin.connection && service.roster.could_be_remnant(first);
  scan.plan.choice = choice;
  scan.take_flat_field();
  doubt_position_if_unannounced(scan, service.roster);
  scan.started_at = utc_now();
  scan.is_superseded = false;
  service.announcer.open_draft(scan);
  scan.move_to(ScanState::waiting);
  logging::info("scan '{}' has begun", scan.name);
  continue_scan(service, scan, first, origin);
}

/// Opens a revision if the frame is one that a finished scan lacks.
bool revives(const ServiceParts& service, Scan& scan, const FrameMessage& message) {
  if (scan.state() == ScanState::announced || scan.views.match(message) != Match::missing) return false;
  if (!scan.plan.protocol().suits(message, *scan.plan.flat_field)) return false;
  if (scan.revision.ending == Ending::abort) throw InputError("the scan was aborted");
  if (scan.state() == ScanState::closed) return false;
  allow_for_pause(scan, std::chrono::duration<double>(ServiceClock::now() - scan.last_activity).count());
  service.announcer.open_draft(scan);
  // The sender of the latest scan may only have paused, so that scan goes on in view.
  const auto latest = service.monitor.state().latest;
  const bool is_latest = !service.scheduler.feed() && (!latest || latest->result.scan.key == scan.key);
  scan.move_to(is_latest ? ScanState::waiting : ScanState::revising);
  return true;
}

}  // namespace

void take_projection(const ServiceParts& service, const FrameMessage& message, const Origin& origin, Scan* owner) {
  if (owner && owner->views.match(message) == Match::repeat) {
    owner->hear_from(origin);  // Only the scan's own sender has this frame.
    if (owner->is_open()) owner->last_activity = ServiceClock::now();
    service.log.count_repeat();
  } else if (owner && (owner->is_open() || revives(service, *owner, message))) {
    continue_scan(service, *owner, message, origin);
  } else {
    begin_scan(service, message, origin, owner);
  }
}

}  // namespace conestream
