#pragma once

#include <map>
#include <optional>
#include <vector>

#include "core/scan/findings.hpp"
#include "core/scan/message.hpp"
#include "stages/flat_field/series.hpp"

namespace conestream {

constexpr int kMaxCalibrationFrames = 10'000;

/// A dark or a flat.
struct CalibrationFrame {
  FrameKind kind = FrameKind::dark;
  int index = 0;
  Frame frame;
  std::optional<double> dose;
};

/// The darks, or the flats, that came with one scan. What it gives depends on which came, and not on their order.
///
/// It holds the frames with the lowest numbers, up to kMostHeldBytes or kFewestHeld frames. Of the others it keeps only
/// the sum, which joins the average if each of them is like those that are held.
class CalibrationSet {
 public:
  static constexpr std::size_t kMostHeldBytes = std::size_t{80} << 20, kFewestHeld = 8;

  explicit CalibrationSet(std::size_t most_held_bytes = kMostHeldBytes) : most_held_bytes_(most_held_bytes) {}

  enum class Match {
    missing,   ///< The set has no frame of this number.
    repeat,    ///< It has this very frame.
    conflict,  ///< It has another frame of this number.
  };
  Match match(const CalibrationFrame& frame) const;

  /// Copies a frame that is missing.
  void add(const CalibrationFrame& frame);

  /// The frames that are held. The set must outlive this, and not change.
  Series series() const;

  struct Mean {
    Image<float> picture;
    std::optional<double> dose;
  };
  /// Completes the average of series() with the other frames, and says in `findings` which were left out.
  Mean mean(const SeriesAverage& held, std::vector<Finding>& findings) const;

 private:
  struct Entry {
    std::size_t fingerprint = 0;
    std::optional<double> dose;
    double level = 0;
  };

  std::size_t most_held_bytes_;
  std::map<int, Entry> entries_;
  std::vector<CalibrationFrame> held_;  ///< In the order of their numbers.
  FrameMean others_;
};

}  // namespace conestream
