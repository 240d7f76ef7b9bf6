#include "service/intake/seams.hpp"

#include <utility>

namespace conestream {

void join(Scan& scan, const Origin& origin, MessageLog& log) {
  const bool is_stranger = origin.connection && origin.token.empty() && !scan.has_heard_from(origin);
  if (is_stranger && scan.views.count() > 0) mark_seam(scan, origin, std::nullopt, log);
  scan.hear_from(origin);
}

void mark_seam(Scan& scan, const Origin& origin, std::optional<StartMessage> start, MessageLog& log) {
  log.reject_strays(scan.draft.value().challengers);
  std::optional<Seam>& seam = scan.draft.value().seam;
  // With no frame between them, two seams are one. It keeps the plan from before both.
  if (!seam || seam->mark != scan.views.now()) seam = Seam{.mark = scan.views.now(), .plan_before = scan.plan};
  seam->origin = origin;
  if (start) seam->start = std::move(start);
}

}  // namespace conestream
