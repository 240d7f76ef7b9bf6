#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/service/message.hpp"
#include "pipeline/service/protocol.hpp"

namespace conestream {

/// The projections of one scan, one a view, in the order of their arrival.
class HeldViews {
 public:
  enum class Match { missing, repeat, conflict };
  Match match(const FrameMessage& message) const;

  void add(FrameMessage message);

  /// Removes and returns all but the first `count`.
  std::vector<FrameMessage> take_after(int count);

  /// Frees the frames, and keeps enough to know a repeat.
  void release();
  bool released() const { return !fingerprints_.empty(); }

  const std::vector<FrameMessage>& frames() const { return frames_; }
  int count() const { return static_cast<int>(position_of_view_.size()); }
  bool has(int view) const { return position_of_view_.contains(view); }

  /// How many are missing between the lowest view and the highest.
  int gaps() const;

 private:
  std::vector<FrameMessage> frames_;
  std::vector<std::size_t> fingerprints_;
  std::map<int, std::size_t> position_of_view_;
};

/// How a scan's frames are to be read.
struct ReadingPlan {
  std::optional<StartMessage> start;
  ProtocolChoice choice;
  std::shared_ptr<const FlatField> flat_field;

  Protocol& protocol() const { return *choice.protocol; }
};

/// All that is needed to reconstruct a scan, or to do so again when a late frame comes.
struct ScanRecord {
  std::string name;
  ReadingPlan plan;
  HeldViews views;
  int revision = 0;  ///< How often it was finished.
  std::string id;    ///< The folder of its last revision.
  bool aborted = false;
  bool has_late_frames = false;  ///< They are in no revision yet.

  bool has_every_view() const { return views.count() == plan.protocol().setup().geometry.views(); }
};

}  // namespace conestream
