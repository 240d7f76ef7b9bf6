#include "service/scans/retakes.hpp"

#include <utility>

namespace conestream {

bool may_hold_a_retake(const Scan& scan) {
  const Draft& draft = scan.draft.value();
  return !draft.challengers.empty() || scan.views.ends_like_a_retake() ||
         (draft.seam && !scan.views.goes_straight_on_since(draft.seam->mark));
}

bool dismisses_challengers(const Scan& scan, const FrameMessage& next) {
  const std::vector<FrameMessage>& challengers = scan.draft.value().challengers;
  // If the scan broke off after a view or two, a retake from view 0 soon reaches the very view that it lacks next.
  const bool continues_retake = challengers.front().index == 0 && next.index == challengers.back().index + 1;
  return !continues_retake && !scan.views.has(next.index) && next.index == scan.views.frames().back().index + 1;
}

bool challengers_prevail(const Scan& scan) {
  constexpr std::size_t kMostStraysInARow = 2;
  const Draft& draft = scan.draft.value();
  return draft.challengers.size() > (draft.seam ? 0 : kMostStraysInARow);
}

Retake take_retake_from(Scan& scan, int view, const Origin& origin) {
  Retake retake{.seam = std::exchange(scan.draft.value().seam, {})};
  const HeldViews::Mark earliest = retake.seam ? retake.seam->mark : 0;
  retake.frames = scan.take_since(std::max(scan.views.start_of_run_to(view), earliest), origin);
  if (retake.seam) retake.doubtful = scan.take_since(earliest, retake.seam->origin);
  return retake;
}

}  // namespace conestream
