#pragma once

#include <functional>
#include <map>
#include <set>
#include <vector>

#include "core/scan/message.hpp"
#include "service/scans/origin.hpp"

namespace conestream {

/// The projections of one scan, one a view, in the order of their arrival.
class HeldViews {
 public:
  /// A moment in that order.
  using Mark = std::size_t;

  enum class Match {
    missing,   ///< The scan has no frame for this view, or only one that was discarded.
    repeat,    ///< It has this very frame.
    conflict,  ///< It has other pixels for this view.
  };
  Match match(const FrameMessage& message) const;

  /// Takes the place of any frame of the same view. `from` is only ever compared.
  void add(FrameMessage message, const Connection* from = nullptr);

  /// Says that a view's frame is of no use, so that another may take its place.
  void discard(int view) { discarded_.insert(view); }

  Mark now() const { return next_mark_; }
  int count_since(Mark mark) const;

  /// Gives up the frames that have come over one connection since `mark`.
  std::vector<FrameMessage> take_since(Mark mark, const Connection* from);

  /// Where the newest frames begin that count up towards `view` without a step back.
  Mark start_of_run_to(int view) const;

  /// Whether the newest frames count up from view 0 after others had come. A retake looks like that while its first
  /// frames fall into the holes of the scan before.
  bool ends_like_a_retake() const;

  /// Whether each frame since `mark` is of a higher view than all that came before it.
  bool goes_straight_on_since(Mark mark) const;

  /// Frees the frames, and keeps enough to recognise a repeat. Only match() and the counts work afterwards.
  void release();

  const std::vector<FrameMessage>& frames() const { return frames_; }
  const FrameMessage& frame_of(int view) const { return frames_[position_of_view_.at(view)]; }
  int count() const { return static_cast<int>(position_of_view_.size()); }
  int count_usable() const { return count() - static_cast<int>(discarded_.size()); }
  bool has(int view) const { return position_of_view_.contains(view); }

  /// How many are missing between the lowest view and the highest.
  int gaps() const;

 private:
  struct Arrival {
    Mark mark;
    const Connection* from;
  };

  std::vector<FrameMessage> take_if(const std::function<bool(std::size_t position)>& is_wanted);
  std::size_t position_of_run_to(int view) const;

  std::vector<FrameMessage> frames_;
  std::vector<Arrival> arrivals_;          ///< One a frame.
  std::vector<std::size_t> fingerprints_;  ///< They stand in for the frames after release().
  std::map<int, std::size_t> position_of_view_;
  std::set<int> discarded_;
  Mark next_mark_ = 0;
};

}  // namespace conestream
