#include <algorithm>

#include "service/archive/scan_name.hpp"
#include "service/intake/intake.hpp"

namespace conestream {

void route(const ServiceParts& service, const Message& message, const Origin& origin) {
  const auto* frame = std::get_if<FrameMessage>(&message);
  try {
    check_scan_name(scan_name_of(message));
    Scan* owner = service.roster.owner_of(message, origin);
    if (const auto* start = std::get_if<StartMessage>(&message)) {
      take_start(service, *start, origin, owner);
    } else if (!frame) {
      take_end(service, std::get<EndMessage>(message), owner);
    } else if (frame->kind == FrameKind::projection) {
      take_projection(service, *frame, origin, owner);
    } else {
      take_dark_or_flat(service, *frame, origin, owner);
    }
  } catch (const std::exception& error) {
    reject(service, (frame ? label_of(*frame) : "") + error.what(), origin);
  }
  service.scheduler.advance();
}

void reject(const ServiceParts& service, const std::string& cause, const Origin& origin) {
  service.log.reject(cause);
  const auto newest =
      std::ranges::find_if(service.roster, [&](const Scan& scan) { return scan.has_heard_from(origin); });
  const bool is_announced = newest != service.roster.end() && newest->state() == ScanState::announced;
  if (is_announced && newest->plan.start && newest->first_rejection.empty()) newest->first_rejection = cause;
}

}  // namespace conestream
