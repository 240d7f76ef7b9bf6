#include "service/scans/retakes.hpp"

#include <utility>

namespace conestream {

bool may_hold_a_retake(const Scan& scan) {
  const Draft& draft = scan.draft.value();
  return draft.challenger || scan.views.ends_like_a_retake() ||
         (draft.seam && !scan.views.goes_straight_on_since(draft.seam->mark));
}

bool dismisses_challenger(const Scan& scan, const FrameMessage& next) {
  // After a single view, the next one would follow in a retake just as well.
  return scan.views.count() > 1 && !scan.views.has(next.index) && next.index == scan.views.frames().back().index + 1;
}

Retake take_retake_from(Scan& scan, int view, const Origin& origin) {
  Retake retake{.seam = std::exchange(scan.draft.value().seam, {})};
  const HeldViews::Mark earliest = retake.seam ? retake.seam->mark : 0;
  retake.frames = scan.take_since(std::max(scan.views.start_of_run_to(view), earliest), origin);
  if (retake.seam) retake.doubtful = scan.take_since(earliest, retake.seam->origin);
  return retake;
}

}  // namespace conestream
