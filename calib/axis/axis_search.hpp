#pragma once

#include "calib/axis/contest.hpp"

namespace conestream {

/// Facing views that agree no better than this show nothing.
constexpr double kWorstMismatch = 0.8;

/// The bottom of a valley of the mismatch, for one direction at one binning.
struct AxisEstimate {
  int binning = 0;
  AxisGuess guess, error;
  double roll_leverage = 0, mismatch = 1, evidence = 0;
  bool has_rival = false;  ///< Another valley is nearly as good.
};

enum class Direction { as_stated, reversed, unknown };

struct AxisFinding {
  Direction direction = Direction::unknown;
  double direction_ratio = 1;  ///< The reversed direction's mismatch over the stated one's, where they differ most.
  AxisEstimate estimate;       ///< For the stated direction, unless the frames show the other.
  bool fixes_offset = false, fixes_roll = false;
};

/// Fits the offset and the roll for both directions alike, so that a scan whose stated direction is `reversed` is
/// `as_stated` once its angles are negated. Throws an InputError if no views face each other.
AxisFinding find_axis(FacingScan& scan, double largest_roll_deg);

/// Follows a valley to its bottom, but gives up one that has less evidence than `least_evidence`.
AxisEstimate descend(FacingViews& views, const AxisGuess& start, double least_evidence = 0);

}  // namespace conestream
