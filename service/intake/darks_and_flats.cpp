#include "core/error.hpp"
#include "service/intake/intake.hpp"
#include "service/intake/seams.hpp"

namespace conestream {

void take_dark_or_flat(const ServiceParts& service, const FrameMessage& message, const Origin& origin, Scan* owner) {
  const std::optional<StartMessage> start = owner ? owner->plan.start : std::nullopt;
  const ProtocolChoice choice = service.protocols.choose(start, message, "");
  if (!choice.doubt.empty()) throw InputError("{}", choice.doubt);
  Scan& scan = owner ? *owner : service.announcer.announce(message.scan, origin);
  using Use = FlatFieldKeeper::Use;
  const auto outcome =
      choice.protocol->flat_fields().add(scan.calibration_key, calibration_frame(message),
                                         start && start->replay ? Use::this_scan_alone : Use::all_later_scans);
  scan.has_calibration = true;
  if (outcome.is_repeat) return service.log.count_repeat();
  ++(message.kind == FrameKind::dark ? service.log.tally().darks : service.log.tally().flats);
  if (outcome.is_in_force)
    service.calibrations.add(*choice.protocol, message, scan.calibration_key, outcome.begins_set);
  if (outcome.begins_set && !service.scheduler.feed()) service.health.check_readiness();
  if (scan.draft) join(scan, origin, service.log);
  if (!scan.is_under_way()) return;
  scan.last_activity = ServiceClock::now();
  // After a second start they may be a retake's, so they go only to a scan that could not do without them.
  const std::optional<Seam>& seam = scan.draft.value().seam;
  if (seam && seam->start && service.scheduler.can_be_read(scan)) return;
  scan.plan.awaits_flat_field = true;
  scan.journal_plan();
}

}  // namespace conestream
