#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "calib/axis/facing_views.hpp"

namespace conestream {

/// The mismatch on a 3x3 grid of offsets and rolls around a guess, and the parabola through it.
class Bowl {
 public:
  Bowl(FacingViews& views, const AxisGuess& middle);

  /// Where the parabola is lowest, or a short way towards that.
  AxisGuess bottom() const { return guess_at(lowest(kNoGroup)); }

  /// The lowest of the nine.
  double least_mismatch() const { return std::ranges::min(shares(kNoGroup)); }

  /// Whether the bottom is so near the middle that another bowl would not move it.
  bool is_settled() const;

  /// How much a step in roll shows, over a step in offset. It is 0 for an object that looks the same when rolled.
  double roll_leverage() const;

  /// Of the bottom, by the jackknife over groups of neighbouring views.
  AxisGuess standard_error() const;

 private:
  static constexpr int kNoGroup = -1;

  struct Place {
    double offset, roll;  ///< In steps of the grid.
  };

  AxisGuess guess_at(Place place) const;
  std::array<double, 9> shares(int left_out) const;
  Place lowest(int left_out) const;

  AxisGuess middle_;
  double step_mm_, step_deg_;
  std::vector<std::vector<Mismatch>> mismatches_;
};

}  // namespace conestream
