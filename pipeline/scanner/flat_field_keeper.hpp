#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <string>
#include <utility>

#include "core/setup.hpp"
#include "pipeline/scanner/calibration_set.hpp"

namespace conestream {

/// The darks and flats of one detector. A scan is corrected with those that it brought itself. A scan that brought none
/// gets the ones in force: the newest that any scan left behind, or else the configuration's.
/// Scans are named by any text that is unique to each.
class FlatFieldKeeper {
 public:
  explicit FlatFieldKeeper(const std::shared_ptr<const Setup>& setup);

  /// Throws an InputError unless the frame's size and number suit the detector.
  void check(const CalibrationFrame& frame) const;

  enum class Use {
    all_later_scans,
    this_scan_alone,  ///< As for an old scan that is replayed.
  };
  struct Outcome {
    bool is_repeat = false;
    bool is_in_force = false;  ///< Its set is the one that later scans will get.
    bool begins_set = false;
  };
  /// Throws an InputError for a frame that fails check().
  /// A frame whose number the scan has used for other pixels begins a new set.
  Outcome add(const std::string& scan, const CalibrationFrame& frame, Use use = Use::all_later_scans);

  /// Whether the scan has used this frame's number for other pixels.
  bool conflicts(const std::string& scan, const CalibrationFrame& frame) const;

  /// How many of the scan's own sets are still kept.
  int count_sets_of(const std::string& scan) const;

  /// If the frames cannot be used, it is the last one that could, with a finding that degrades or fails the scan.
  /// The same pointer comes back for as long as the frames behind it are the same.
  std::shared_ptr<const FlatField> flat_field(const std::string& scan);
  const std::shared_ptr<const FlatField>& configured() const { return configured_; }

  /// Whether a scan would have to bring flats of its own.
  bool lacks_flat() const;

 private:
  struct OwnedSet {
    std::string scan;
    FrameKind kind;
    Use use;
    CalibrationSet frames{};
    std::uint64_t version = 0;  ///< Changes with every frame, and is never the same for two sets.
  };

  const OwnedSet* in_force(FrameKind kind) const;
  const OwnedSet* set_for(const std::string& scan, FrameKind kind) const;
  void forget_old_sets();

  std::shared_ptr<const Setup> setup_;
  std::shared_ptr<const FlatField> configured_;
  std::shared_ptr<const FlatField> last_good_ = configured_;
  std::list<OwnedSet> sets_;  ///< Newest first.
  std::uint64_t frames_added_ = 0;
  std::shared_ptr<const FlatField> cached_;
  std::pair<std::uint64_t, std::uint64_t> cached_versions_;  ///< Of the darks and the flats that it was made from.
};

}  // namespace conestream
