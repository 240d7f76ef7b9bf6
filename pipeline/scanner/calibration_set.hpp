#pragma once

#include <map>
#include <optional>

#include "core/scan/message.hpp"

namespace conestream {

constexpr int kMaxCalibrationFrames = 10'000;

/// A dark or a flat.
struct CalibrationFrame {
  FrameKind kind = FrameKind::dark;
  int index = 0;
  Frame frame;
  std::optional<double> dose;
};

/// The darks, or the flats, that came with one scan.
class CalibrationSet {
 public:
  enum class Match {
    missing,   ///< The set has no frame of this number.
    repeat,    ///< It has this very frame.
    conflict,  ///< It has another frame of this number.
  };
  Match match(const CalibrationFrame& frame) const;

  /// Takes a frame that is missing.
  void add(const CalibrationFrame& frame);

  int count() const { return mean_.count(); }
  Image<float> mean() const { return mean_.mean(); }
  std::optional<double> mean_dose() const { return doses_ == 0 ? std::nullopt : std::optional(dose_sum_ / doses_); }

 private:
  std::map<int, std::size_t> fingerprints_;
  FrameMean mean_;
  double dose_sum_ = 0;
  int doses_ = 0;
};

}  // namespace conestream
