#include "pipeline/service/scan_record.hpp"

#include <tbb/parallel_for.h>

#include <utility>

namespace conestream {

HeldViews::Match HeldViews::match(const FrameMessage& message) const {
  const auto held = position_of_view_.find(message.index);
  if (held == position_of_view_.end()) return Match::missing;
  const std::size_t print = released() ? fingerprints_[held->second] : fingerprint(frames_[held->second]);
  return print == fingerprint(message) ? Match::repeat : Match::conflict;
}

void HeldViews::add(FrameMessage message) {
  position_of_view_[message.index] = frames_.size();
  frames_.push_back(std::move(message));
}

std::vector<FrameMessage> HeldViews::take_after(int count) {
  std::vector<FrameMessage> taken(frames_.begin() + count, frames_.end());
  frames_.resize(count);
  for (const FrameMessage& message : taken) position_of_view_.erase(message.index);
  return taken;
}

void HeldViews::release() {
  if (released()) return;
  fingerprints_.resize(frames_.size());
  tbb::parallel_for(std::size_t{0}, frames_.size(),
                    [&](std::size_t at) { fingerprints_[at] = fingerprint(frames_[at]); });
  frames_ = {};
}

int HeldViews::gaps() const {
  return count() == 0 ? 0 : position_of_view_.rbegin()->first - position_of_view_.begin()->first + 1 - count();
}

}  // namespace conestream
