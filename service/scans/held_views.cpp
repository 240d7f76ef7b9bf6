#include "service/scans/held_views.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <climits>
#include <utility>

namespace conestream {

HeldViews::Match HeldViews::match(const FrameMessage& message) const {
  const auto held = position_of_view_.find(message.index);
  if (held == position_of_view_.end()) return Match::missing;
  const std::size_t print = frames_.empty() ? fingerprints_[held->second] : fingerprint(frames_[held->second]);
  if (print == fingerprint(message)) return Match::repeat;
  return discarded_.contains(message.index) ? Match::missing : Match::conflict;
}

void HeldViews::add(FrameMessage message, const Connection* from) {
  if (has(message.index)) take_if([&](std::size_t position) { return frames_[position].index == message.index; });
  position_of_view_[message.index] = frames_.size();
  frames_.push_back(std::move(message));
  arrivals_.push_back({next_mark_++, from});
}

int HeldViews::count_since(Mark mark) const {
  return static_cast<int>(arrivals_.end() - std::ranges::lower_bound(arrivals_, mark, {}, &Arrival::mark));
}

std::vector<FrameMessage> HeldViews::take_since(Mark mark, const Connection* from) {
  return take_if([&](std::size_t at) { return arrivals_[at].mark >= mark && arrivals_[at].from == from; });
}

std::vector<FrameMessage> HeldViews::take_if(const std::function<bool(std::size_t)>& is_wanted) {
  std::vector<FrameMessage> taken;
  std::size_t kept = 0;
  for (std::size_t at = 0; at < frames_.size(); ++at) {
    const int view = frames_[at].index;
    if (is_wanted(at)) {
      taken.push_back(frames_[at]);
      position_of_view_.erase(view);
      discarded_.erase(view);
    } else {
      frames_[kept] = frames_[at];
      arrivals_[kept] = arrivals_[at];
      position_of_view_[view] = kept++;
    }
  }
  frames_.resize(kept);
  arrivals_.resize(kept);
  return taken;
}

std::size_t HeldViews::position_of_run_to(int view) const {
  std::size_t first = frames_.size();
  while (first > 0 && frames_[first - 1].index < view) view = frames_[--first].index;
  return first;
}

HeldViews::Mark HeldViews::start_of_run_to(int view) const {
  const std::size_t first = position_of_run_to(view);
  return first < frames_.size() ? arrivals_[first].mark : now();
}

bool HeldViews::ends_like_a_retake() const {
  const std::size_t first = position_of_run_to(INT_MAX);
  // A scan that runs backwards ends with the views 1 and 0, and that is no retake.
  const bool counts_down = first > 0 && first + 1 == frames_.size() && frames_[first - 1].index == 1;
  return first > 0 && frames_[first].index == 0 && !counts_down;
}

bool HeldViews::goes_straight_on_since(Mark mark) const {
  int highest = -1;
  for (std::size_t at = 0; at < frames_.size(); ++at) {
    if (arrivals_[at].mark >= mark && frames_[at].index < highest) return false;
    highest = std::max(highest, frames_[at].index);
  }
  return true;
}

void HeldViews::release() {
  fingerprints_.resize(frames_.size());
  tbb::parallel_for(std::size_t{0}, frames_.size(),
                    [&](std::size_t at) { fingerprints_[at] = fingerprint(frames_[at]); });
  frames_ = std::vector<FrameMessage>();
  arrivals_ = std::vector<Arrival>();
}

int HeldViews::gaps() const {
  return count() == 0 ? 0 : position_of_view_.rbegin()->first - position_of_view_.begin()->first + 1 - count();
}

}  // namespace conestream
