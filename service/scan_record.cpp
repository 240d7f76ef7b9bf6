#include "service/scan_record.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <climits>
#include <utility>

namespace conestream {

HeldViews::Match HeldViews::match(const FrameMessage& message) const {
  const auto held = position_of_view_.find(message.index);
  if (held == position_of_view_.end()) return Match::missing;
  const std::size_t print = released() ? fingerprints_[held->second] : fingerprint(frames_[held->second]);
  if (print == fingerprint(message)) return Match::repeat;
  return discarded_.contains(message.index) ? Match::missing : Match::conflict;
}

void HeldViews::add(FrameMessage message) {
  if (const auto held = position_of_view_.find(message.index); held != position_of_view_.end()) {
    const auto position = static_cast<std::ptrdiff_t>(held->second);
    frames_.erase(frames_.begin() + position);
    marks_.erase(marks_.begin() + position);
    for (std::size_t at = position; at < frames_.size(); ++at) position_of_view_[frames_[at].index] = at;
    discarded_.erase(message.index);
  }
  position_of_view_[message.index] = frames_.size();
  frames_.push_back(std::move(message));
  marks_.push_back(next_mark_++);
}

int HeldViews::count_since(Mark mark) const {
  return static_cast<int>(marks_.end() - std::ranges::lower_bound(marks_, mark));
}

std::vector<FrameMessage> HeldViews::take_since(Mark mark) {
  std::vector<FrameMessage> taken(frames_.end() - count_since(mark), frames_.end());
  frames_.resize(frames_.size() - taken.size());
  marks_.resize(frames_.size());
  for (const FrameMessage& message : taken) position_of_view_.erase(message.index);
  return taken;
}

std::size_t HeldViews::position_of_run_to(int view) const {
  std::size_t first = frames_.size();
  while (first > 0 && frames_[first - 1].index < view) view = frames_[--first].index;
  return first;
}

HeldViews::Mark HeldViews::start_of_run_to(int view) const {
  const std::size_t first = position_of_run_to(view);
  return first < frames_.size() ? marks_[first] : now();
}

bool HeldViews::ends_like_a_retake() const {
  const std::size_t first = position_of_run_to(INT_MAX);
  const bool counts_down = first > 0 && first + 1 == frames_.size() && frames_[first - 1].index == 1;
  return first > 0 && frames_[first].index == 0 && !counts_down;
}

void HeldViews::release() {
  if (released()) return;
  fingerprints_.resize(frames_.size());
  tbb::parallel_for(std::size_t{0}, frames_.size(),
                    [&](std::size_t at) { fingerprints_[at] = fingerprint(frames_[at]); });
  frames_ = std::vector<FrameMessage>();
  marks_ = std::vector<Mark>();
}

int HeldViews::gaps() const { return count() == 0 ? 0 : highest() - position_of_view_.begin()->first + 1 - count(); }

void ScanRecord::journal_plan() const {
  ScanJournal& journal = *draft.value().journal;
  journal.describe(plan.protocol(), plan.flat_field);
  journal.describe({name, plan.start, revision + 1, id, plan.choice.doubt, started_at, plan.awaits_flat_field});
}

void ScanRecord::add(FrameMessage message) {
  draft.value().journal->add(message);
  ++draft->projections;
  views.add(std::move(message));
}

std::vector<FrameMessage> ScanRecord::take_since(HeldViews::Mark mark) {
  std::vector<FrameMessage> taken = views.take_since(std::max(mark, draft.value().since));
  draft->journal->withdraw(taken);
  draft->projections = std::max(draft->projections - static_cast<int>(taken.size()), 0);
  return taken;
}

}  // namespace conestream
