#pragma once

#include <algorithm>
#include <vector>

#include "stages/plan/coverage.hpp"

/// Which lines in the orbit's plane a scan measures. A ray is named by its source's angle and its fan angle, which is
/// counted from the central ray towards the tangent. All angles are in degrees.
namespace conestream {

/// The fan angles that the panel sees in every view. In a second sweep it sees their mirror image.
struct Fan {
  double low_deg = 0, high_deg = 0;
  bool is_half = false;  ///< The panel is shifted, so that the rays on its long side have no twins on the short one.
  int sweeps = 1;
  double widest_deg = 0;  ///< No ray of any view lies further out.

  double short_side_deg() const { return std::min(-low_deg, high_deg); }
  double long_side_deg() const { return std::max(-low_deg, high_deg); }
  /// The sign of the fan angles on the long side.
  int long_side_sign(int sweep) const { return (low_deg + high_deg < 0) == (sweep == 1) ? 1 : -1; }
  /// The angle to the edge of the largest field that any arc could give.
  double reach_deg() const { return is_half ? long_side_deg() : short_side_deg(); }
  /// The arc that gives that field.
  double needed_arc_deg() const { return is_half && sweeps == 1 ? 360 : 180 + 2 * reach_deg(); }
};

/// Where the source stands when it measures the same line from the other side.
constexpr double opposite_angle(double source_deg, double fan_deg) { return source_deg + 180 - 2 * fan_deg; }

/// The degrees of ray directions that were measured from neither side.
struct Shortfall {
  double on_axis = 0;
  double worst = 0;    ///< At any point within the fan's reach.
  double bridged = 0;  ///< The same, but only of the directions that neighbouring views stand in for.
};

Shortfall shortfall_of(const std::vector<Coverage::Hole>& holes, const Fan& fan);

class MeasuredLines {
 public:
  /// So few missing degrees harm no volume.
  static constexpr double kToleranceDeg = 0.5;

  MeasuredLines(const Coverage& coverage, const Fan& fan);

  /// Whether there is any field at all: every line through the axis is measured, or can be bridged.
  bool surround_axis() const { return surround_axis_; }

  /// The holes that their neighbours cannot fill, made narrower by the tolerance on each side. If those lie too near
  /// the axis to leave a field about it, there are none.
  const std::vector<Coverage::Hole>& gaps() const { return gaps_; }

  /// Whether a ray, or its twin, has a source outside the gaps and is not beyond a half fan's short side.
  bool has(double source_deg, double fan_deg) const;

  bool is_in_gap(double source_deg, int sweep) const;

 private:
  Fan fan_;
  std::vector<Coverage::Hole> gaps_;
  bool surround_axis_ = false;
};

}  // namespace conestream
