#include "service/scans/endings.hpp"

#include <algorithm>

#include "service/scans/retakes.hpp"

namespace conestream {
namespace {

constexpr int kRevisionsOnRequest = 3;
// The timeout grows to twice the pause. It grows by a limited factor at a time, because one frame that is an hour
// late should not keep its revision open for two more.
constexpr double kPauseMargin = 2, kMostGrowth = 8;

}  // namespace

bool is_whole(const Scan& scan, bool can_be_read) {
  return can_be_read && scan.has_every_view() && scan.plan.doubt().empty();
}

std::optional<Ending> ending_after(const Scan& scan, bool can_be_read, double quiet_s) {
  if (is_whole(scan, can_be_read) && !may_hold_a_retake(scan)) return Ending::all_views;
  if (quiet_s > scan.idle_timeout_s()) return Ending::idle_timeout;
  return std::nullopt;
}

bool ends_on_request(const Scan& scan) { return scan.revision.number < kRevisionsOnRequest; }

void allow_for_pause(Scan& scan, double pause_s) {
  if (const double timeout_s = scan.idle_timeout_s(); pause_s > timeout_s) {
    scan.longer_idle_timeout_s = std::min(kPauseMargin * pause_s, kMostGrowth * timeout_s);
  }
}

}  // namespace conestream
