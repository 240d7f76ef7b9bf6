#include <algorithm>
#include <utility>

#include "core/error.hpp"
#include "service/intake/intake.hpp"
#include "service/intake/seams.hpp"
#include "service/scans/endings.hpp"
#include "service/scans/unannounced.hpp"

namespace conestream {
namespace {

/// A start message may be repeated, or be overtaken by its first frames.
bool joins_open_scan(const ServiceParts& service, Scan& scan, const StartMessage& start, const Origin& origin) {
  std::optional<ReadingPlan> new_plan;
  if (scan.plan.start) {
    if (scan.plan.start != start) return false;
  } else {
    // Only the sender of the frames can say whose they are. If they may be the rest of an earlier scan, then this start
    // is more likely that of the sender's next scan.
    const bool is_theirs = (scan.has_heard_from(origin) && !scan.may_be_a_remnant) ||
                           (!origin.token.empty() && origin.token == scan.token);
    Protocol* protocol = service.protocols.named_by(start);
    if (!protocol || !is_theirs) return false;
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

/// The start message of a scan may come over another connection than its frames, and after them.
void doubt_unannounced_namesakes(const ServiceParts& service, const std::string& name) {
  for (Scan& scan : service.roster) {
    if (scan.name == name && scan.is_under_way() && doubt_position_if_unannounced(scan, service.roster))
      scan.journal_plan();
  }
}

}  // namespace

void take_start(const ServiceParts& service, const StartMessage& start, const Origin& origin, Scan* owner) {
  const bool is_announced = owner && owner->state() == ScanState::announced;
  if (is_announced && owner->plan.start == start && !owner->is_superseded) {
    owner->hear_from(origin);
    return service.log.count_repeat();
  }
  const bool may_join = owner && (start.token.empty() ? owner->is_under_way() : owner->is_open());
  if (may_join && joins_open_scan(service, *owner, start, origin)) return;
  // Darks and flats that came ahead of the start message stay the scan's own.
  const std::string key = is_announced && !owner->plan.start ? owner->key : new_scan_key();

  service.scheduler.end_scans_left_by(origin);
  service.scheduler.advance();
  service.announcer.give_up_rejected(origin);
  service.announcer.supersede(start.scan, origin);
  if (!service.scheduler.feed()) service.log.begin_scan();
  service.announcer.announce(start, origin, key);
  doubt_unannounced_namesakes(service, start.scan);
  service.health.check_readiness();
  if (!service.protocols.named_by(start)) {
    throw InputError("the start of scan '{}': {}", start.scan, service.protocols.why_unknown(start));
  }
  ++service.log.tally().starts;
}

void take_end(const ServiceParts& service, const EndMessage& end, Scan* owner) {
  ++service.log.tally().ends;
  if (owner && owner->is_open()) {
    if (ReadingPlan plan = owner->plan; end.lifts_doubt && plan.start && !plan.start->doubt.empty()) {
      plan.start->doubt.clear();
      service.scheduler.replan(*owner, std::move(plan));
    }
    if (ends_on_request(*owner) || owner->has_every_view()) Scheduler::end(*owner, Ending::end_message);
  } else if (owner && owner->state() == ScanState::announced) {
    // A scan without projections is reported as failed, with two exceptions. One that brought darks or flats was a
    // calibration. And a start and an end under the name of a finished scan only repeat that scan's.
    const auto is_finished_namesake = [&](const Scan& other) {
      return other.name == end.scan && other.revision.number > 0;
    };
    const bool is_excepted = owner->own_sets > 0 || std::ranges::any_of(service.roster, is_finished_namesake);
    const bool has_failed = !is_excepted || !owner->first_rejection.empty();
    service.announcer.withdraw(*owner, Ending::end_message, has_failed ? nothing_arrived(*owner) : "");
  }
}

}  // namespace conestream
