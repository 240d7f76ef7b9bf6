#include "core/error.hpp"
#include "core/log.hpp"
#include "service/intake/intake.hpp"
#include "service/intake/seams.hpp"
#include "service/scans/endings.hpp"
#include "service/scans/retakes.hpp"

namespace conestream {
namespace {

using Match = HeldViews::Match;

/// A start for frames whose patient is not known. Their scan keeps its journal, and fails with this cause.
StartMessage doubted_start(const Scan& namesake, std::string cause) {
  const StartMessage other = namesake.plan.start.value_or(StartMessage{});
  return {.scan = namesake.name,
          .protocol = other.protocol,
          .protocol_hint = other.protocol_hint,
          .doubt = std::move(cause)};
}

/// Only a token proves that an earlier start message is also that of the frames to come.
std::optional<StartMessage> start_to_pass_on(const Scan* earlier, const Origin& origin) {
  return earlier && !origin.token.empty() ? earlier->plan.start : std::nullopt;
}

/// `newest` are the frames that the scan has not taken. The first of them conflicts with one that it has.
void begin_retake(const ServiceParts& service, Scan& scan, const std::vector<FrameMessage>& newest,
                  const Origin& origin) {
  scan.draft.value().challenger.reset();
  Retake retake = take_retake_from(scan, newest.front().index, origin);
  if (ScanFeed* feed = service.scheduler.feed_of(scan); feed && !(retake.frames.empty() && retake.doubtful.empty())) {
    feed->restart();
  }
  retake.frames.insert(retake.frames.end(), newest.begin(), newest.end());
  const bool has_own_start = retake.seam && retake.seam->start && retake.seam->origin.connection == origin.connection;
  const std::optional<StartMessage> start = has_own_start ? retake.seam->start : start_to_pass_on(&scan, origin);
  const StartMessage doubted =
      doubted_start(scan, "its frames may be those of the scan before it, or of the one after");
  if (retake.seam && retake.seam->start) service.scheduler.replan(scan, retake.seam->plan_before);
  Scheduler::end(scan, Ending::next_scan);

  const std::string calibration_key = scan.calibration_key;
  const auto pass_on = [&](const std::vector<FrameMessage>& frames, const std::optional<StartMessage>& with,
                           const Origin& from) {
    Scan& next = with ? service.announcer.announce(*with, from) : service.announcer.announce(frames.front().scan, from);
    next.calibration_key = calibration_key;
    for (const FrameMessage& frame : frames) route(service, frame, from);
  };
  if (!retake.doubtful.empty()) pass_on(retake.doubtful, doubted, retake.seam.value().origin);
  pass_on(retake.frames, start, origin);
}

void continue_scan(const ServiceParts& service, Scan& scan, const FrameMessage& message, const Origin& origin) {
  // Flats that are not averaged in yet may be on another scale than the ones before.
  static const FlatField unknown;
  scan.plan.protocol().check(message, scan.plan.awaits_flat_field ? unknown : *scan.plan.flat_field);
  scan.last_activity = ServiceClock::now();
  const Match match = scan.views.match(message);
  if (match == Match::repeat) return service.log.count_repeat();
  join(scan, origin, service.log);
  Draft& draft = scan.draft.value();
  ScanFeed* feed = service.scheduler.feed_of(scan);
  if (const std::optional<FrameMessage>& challenger = draft.challenger) {
    const bool is_repeat = challenger->index == message.index && fingerprint(*challenger) == fingerprint(message);
    if (is_repeat) return service.log.count_repeat();
    if (!dismisses_challenger(scan, message)) return begin_retake(service, scan, {*challenger, message}, origin);
    service.log.reject_stray(draft.challenger);
  } else if (match == Match::conflict && !(feed && feed->would_replace(message))) {
    if (draft.seam) return begin_retake(service, scan, {message}, origin);
    draft.challenger = message;
    return;
  }
  if (feed && scan.views.has(message.index)) feed->restart();
  scan.add(message, origin);
  if (feed) feed->catch_up();
  service.monitor.update([](ServiceState& state) { ++state.projections; });
  service.scheduler.show();
  // The volume of a scan that has every view does not wait for the disk.
  if (!scan.has_every_view()) draft.journal->keep_up();
}

/// `owner` is announced, or is an earlier scan that this frame cannot join.
void begin_scan(const ServiceParts& service, const FrameMessage& first, const Origin& origin, Scan* owner) {
  Scan* announced = owner && owner->state() == ScanState::announced ? owner : nullptr;
  std::optional<StartMessage> start = announced ? announced->plan.start : start_to_pass_on(owner, origin);
  if (const Scan* other = service.roster.announced_by_another(first.scan, origin);
      other && !start && origin.token.empty()) {
    start = doubted_start(*other,
                          "its frames came without a start message, while another connection had sent one under this "
                          "name. Send a scan over one connection, or give all its messages a token");
  }
  const ProtocolChoice choice = service.protocols.choose(start, first, announced ? announced->calibration_key : "");
  service.scheduler.end_scans_left_by(origin);
  service.announcer.check_room();
  if (!start) service.health.check_readiness();
  Scan& scan = announced ? *announced : service.announcer.announce(first.scan, origin);
  scan.plan = {start, choice, choice.protocol->flat_fields().flat_field(scan.calibration_key)};
  scan.started_at = utc_now();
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
  if (owner && !owner->draft && owner->views.match(message) == Match::repeat) return service.log.count_repeat();
  if (owner && (owner->is_open() || revives(service, *owner, message)))
    return continue_scan(service, *owner, message, origin);
  begin_scan(service, message, origin, owner);
}

}  // namespace conestream
