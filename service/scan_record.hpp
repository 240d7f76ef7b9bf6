#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/scan/message.hpp"
#include "service/archive/scan_journal.hpp"
#include "service/protocol.hpp"

namespace conestream {

/// The projections of one scan, one a view, in the order of their arrival.
class HeldViews {
 public:
  /// A moment in that order.
  using Mark = std::size_t;

  enum class Match { missing, repeat, conflict };
  /// A new frame for a discarded view counts as missing.
  Match match(const FrameMessage& message) const;

  /// Takes the place of any frame of the same view.
  void add(FrameMessage message);

  /// Says that a view's frame is of no use.
  void discard(int view) { discarded_.insert(view); }

  Mark now() const { return next_mark_; }
  int count_since(Mark mark) const;
  std::vector<FrameMessage> take_since(Mark mark);

  /// Where the frames begin that came last, and lead up to `view` without a step back.
  Mark start_of_run_to(int view) const;

  /// Whether the last frames count up from view 0 after others: as a retake's do that fall into the holes of a scan.
  bool ends_like_a_retake() const;

  /// Frees the frames, and keeps enough to know a repeat.
  void release();
  bool released() const { return !fingerprints_.empty(); }

  const std::vector<FrameMessage>& frames() const { return frames_; }
  const FrameMessage& frame_of(int view) const { return frames_[position_of_view_.at(view)]; }
  int count() const { return static_cast<int>(position_of_view_.size()); }
  int count_usable() const { return count() - static_cast<int>(discarded_.size()); }
  bool has(int view) const { return position_of_view_.contains(view); }
  int highest() const { return position_of_view_.rbegin()->first; }

  /// How many are missing between the lowest view and the highest.
  int gaps() const;

 private:
  std::size_t position_of_run_to(int view) const;

  std::vector<FrameMessage> frames_;
  std::vector<Mark> marks_;
  Mark next_mark_ = 0;
  std::vector<std::size_t> fingerprints_;
  std::map<int, std::size_t> position_of_view_;
  std::set<int> discarded_;
};

/// How a scan's frames are to be read.
struct ReadingPlan {
  std::optional<StartMessage> start;
  ProtocolChoice choice;
  std::shared_ptr<const FlatField> flat_field;
  bool awaits_flat_field = false;  ///< More of its darks or flats have come since `flat_field` was made.

  Protocol& protocol() const { return *choice.protocol; }
  bool is_doubted() const { return start && !start->doubt.empty(); }
};

/// The work on one revision of a scan.
struct Draft {
  std::shared_ptr<ScanJournal> journal;
  HeldViews::Mark since = 0;  ///< Frames before this are in the revision before.
  int projections = 0;        ///< Messages taken into it by this process.
  std::vector<std::string> recovery;
};

/// All that is needed to reconstruct a scan, or to do so again when a late frame comes.
struct ScanRecord {
  std::string name;
  ReadingPlan plan;
  std::string started_at;
  HeldViews views;
  int revision = 0;                      ///< How often it was finished.
  std::string id;                        ///< The folder of its last revision.
  std::function<ScanHolding()> holding;  ///< Of that revision, unless an earlier process wrote it.
  bool aborted = false;
  std::optional<Draft> draft;  ///< While it has frames that are in no revision yet.

  bool has_every_view() const { return views.count_usable() == plan.protocol().setup().geometry.views(); }

  /// These three keep the draft's journal in step.
  void journal_plan() const;
  void add(FrameMessage message);
  /// Gives up the frames that came since then, and that no revision has: they turned out to belong to another scan.
  std::vector<FrameMessage> take_since(HeldViews::Mark mark);
};

}  // namespace conestream
