#include <algorithm>
#include <utility>

#include "core/error.hpp"
#include "service/intake/intake.hpp"
#include "service/intake/seams.hpp"
#include "service/scans/endings.hpp"

namespace conestream {
namespace {

/// A start message may be repeated, or be overtaken by its first frames.
bool joins_open_scan(const ServiceParts& service, Scan& scan, const StartMessage& start, const Origin& origin) {
  std::optional<ReadingPlan> new_plan;
  if (scan.plan.start) {
    if (scan.plan.start != start) return false;
  } else {
    Protocol* protocol = service.protocols.named_by(start);
    if (!protocol) return false;
    new_plan = {start, {protocol}, protocol->flat_fields().flat_field(scan.calibration_key)};
    const auto suits = [&](const FrameMessage& message) { return protocol->suits(message, *new_plan->flat_field); };
    if (!std::ranges::all_of(scan.views.frames(), suits)) return false;
  }
  if (origin.token.empty() || origin.token != scan.token) mark_seam(scan, origin, start, service.log);
  scan.hear_from(origin);
  if (new_plan) {
    ++service.log.tally().starts;
    service.scheduler.replan(scan, std::move(*new_plan));
    service.scheduler.show();
  } else {
    service.log.count_repeat();
  }
  return true;
}

}  // namespace

void take_start(const ServiceParts& service, const StartMessage& start, const Origin& origin, Scan* owner) {
  if (owner && owner->state() == ScanState::announced) {
    owner->hear_from(origin);
    if (owner->plan.start == start) return service.log.count_repeat();
    if (owner->first_rejection.empty()) service.announcer.withdraw(*owner, Ending::next_scan);
  } else if (owner && (start.token.empty() ? owner->is_under_way() : owner->is_open())) {
    if (joins_open_scan(service, *owner, start, origin)) return;
  }
  service.scheduler.end_scans_left_by(origin);
  service.scheduler.advance();
  service.announcer.give_up_rejected(origin);
  if (!service.scheduler.feed()) service.log.begin_scan();
  service.announcer.announce(start, origin);
  service.health.check_readiness();
  if (!service.protocols.named_by(start)) {
    throw InputError("the start of scan '{}': {}", start.scan, service.protocols.why_unknown(start));
  }
  ++service.log.tally().starts;
}

void take_end(const ServiceParts& service, const EndMessage& end, Scan* owner) {
  ++service.log.tally().ends;
  if (owner && owner->is_open()) {
    if (ReadingPlan plan = owner->plan; end.lifts_doubt && plan.is_doubted()) {
      plan.start->doubt.clear();
      service.scheduler.replan(*owner, std::move(plan));
    }
    if (ends_on_request(*owner) || owner->has_every_view()) Scheduler::end(*owner, Ending::end_message);
  } else if (owner && owner->state() == ScanState::announced) {
    // Darks and flats alone are a calibration, and a start and an end after a scan of that name are repeats.
    const auto is_namesake = [&](const Scan& other) { return other.name == end.scan && other.revision.number > 0; };
    const bool was_in_vain = !owner->has_calibration && std::ranges::none_of(service.roster, is_namesake);
    const bool has_failed = was_in_vain || !owner->first_rejection.empty();
    service.announcer.withdraw(*owner, Ending::end_message, has_failed ? nothing_arrived(*owner) : "");
  }
}

}  // namespace conestream
