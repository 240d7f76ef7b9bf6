#include "service/scans/scan_state.hpp"

#include <algorithm>
#include <utility>

namespace conestream {

std::string_view name_of(ScanState state) {
  constexpr std::string_view names[] = {"announced", "waiting", "live", "finished", "revising", "closed"};
  return names[static_cast<int>(state)];
}

bool is_allowed_step(ScanState from, ScanState to) {
  using enum ScanState;
  constexpr std::pair<ScanState, ScanState> steps[] = {
      {announced, waiting},  // Its first projection has come.
      {waiting, live},       // Its turn has come.
      {live, waiting},       // Another scan has ended, and needs the reconstructor for a moment.
      {live, finished},      // It has ended.
      {waiting, finished},   // It has ended before its turn.
      {finished, waiting},   // A late view has come, and no other scan has begun since.
      {finished, revising},  // A late view has come after another scan began.
      {revising, finished},  // The revision is made.
      {finished, closed},    // It has every view, was aborted, or is too old to be revised.
  };
  return std::ranges::count(steps, std::pair(from, to)) > 0;
}

}  // namespace conestream
