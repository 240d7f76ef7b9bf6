#include <algorithm>

#include "core/error.hpp"
#include "service/intake/intake.hpp"
#include "service/intake/seams.hpp"

namespace conestream {

void take_dark_or_flat(const ServiceParts& service, const FrameMessage& message, const Origin& origin, Scan* owner) {
  const std::optional<StartMessage> start = owner ? owner->plan.start : std::nullopt;
  const ProtocolChoice choice = service.protocols.choose(start, message, "");
  if (!choice.doubt.empty()) throw InputError("{}", choice.doubt);
  FlatFieldKeeper& keeper = choice.protocol->flat_fields();
  const CalibrationFrame frame = calibration_frame(message);
  // A scan brings one set of darks and one of flats. Another set after its projections belongs to the next scan, whose
  // start message has not come yet.
  const bool is_for_next_scan = owner && owner->views.count() > 0 && keeper.conflicts(owner->calibration_key, frame);
  const bool has_second_start = owner && owner->draft && owner->draft->seam && owner->draft->seam->start;
  Scan& scan =
      owner && (!is_for_next_scan || has_second_start) ? *owner : service.announcer.announce(message.scan, origin);
  using Use = FlatFieldKeeper::Use;
  const bool is_replay = scan.plan.start && scan.plan.start->replay;
  const auto outcome = keeper.add(scan.calibration_key, frame, is_replay ? Use::this_scan_alone : Use::all_later_scans);
  scan.own_sets = std::max(scan.own_sets, keeper.count_sets_of(scan.calibration_key));
  if (scan.draft) scan.journal_plan();
  if (outcome.is_repeat) return service.log.count_repeat();
  ++(message.kind == FrameKind::dark ? service.log.tally().darks : service.log.tally().flats);
  if (outcome.is_in_force)
    service.calibrations.add(*choice.protocol, message, scan.calibration_key, outcome.begins_set);
  if (outcome.begins_set && !service.scheduler.feed()) service.health.check_readiness();
  if (scan.draft) join(scan, origin, service.log);
  if (!scan.is_under_way()) return;
  scan.last_activity = ServiceClock::now();
  // After a second start they may be a retake's, so they go only to a scan that could not do without them.
  if (has_second_start && service.scheduler.can_be_read(scan)) return;
  scan.plan.awaits_flat_field = true;
  scan.journal_plan();
}

}  // namespace conestream
