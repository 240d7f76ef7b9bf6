#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <vector>

namespace conestream {

/// How a set of views covers the turn, whatever their order. All angles are in degrees.
///
/// Each view stands for the arc up to halfway to its neighbours, and views at one angle share theirs.
/// A gap that is out of step with those around it is a
/// hole. Confidence falls smoothly towards a hole, so that rays from the opposite side take over. A short scan is
/// just a turn with one wide hole.
class Coverage {
 public:
  struct Hole {
    double start = 0, width = 0;
    bool bridged = false;  ///< A narrow one, which its neighbours fill where no opposite ray does.
    bool tapers = true;    ///< A bridged one lowers confidence only if the opposite side has none near.

    bool contains(double angle) const;
  };

  explicit Coverage(std::vector<double> angles);

  double angle(int view) const { return angles_[view]; }
  const std::vector<Hole>& holes() const { return holes_; }

  /// The views before and after this one around the turn. Across an open hole, it is the view itself.
  std::array<int, 2> neighbors(int view) const { return neighbors_[view]; }

  /// The arc that a view stands for.
  double share(int view) const { return share_among(view, angles_); }

  /// The same if the views kept their order but stood at `angles`.
  double share_among(int view, std::span<const double> angles) const;

  /// From 0 in a hole to 1 far from any.
  double confidence(double angle) const;

  /// Whether both have the same holes, with edges that differ by less than `tolerance`.
  bool has_holes_of(const Coverage& other, double tolerance) const;

  /// The widest gap that is no hole.
  double widest_step() const { return widest_step_; }

  /// The holes, and every other gap that is far wider than `step`.
  std::vector<Hole> holes_beyond(double step) const;

 private:
  /// The views at one angle.
  struct Stop {
    std::vector<int> views;
    double gap = 0;  ///< To the next.
  };

  void find_stops();
  std::optional<Hole> hole_after(int stop) const;

  std::vector<double> angles_;
  std::vector<Stop> stops_;
  std::vector<std::array<int, 2>> neighbors_;
  std::vector<int> sharers_;  ///< For each view, how many stand at its angle.
  std::vector<Hole> holes_;
  double widest_step_ = 0;
};

/// The angles from the central ray, towards the tangent, that the panel sees in every view.
struct Fan {
  double low_deg = 0, high_deg = 0;
  bool is_half = false;  ///< The axis projects over 10% of the panel's width from its middle.

  double short_side_deg() const { return std::min(-low_deg, high_deg); }
  double long_side_deg() const { return std::max(-low_deg, high_deg); }
  /// The angle to the edge of the field of view.
  double reach_deg() const { return is_half ? long_side_deg() : short_side_deg(); }
  double needed_arc_deg() const { return is_half ? 360 : 180 + 2 * reach_deg(); }
};

/// Where the source stands when it measures the same line from the other side.
constexpr double opposite_angle(double source_deg, double fan_deg) { return source_deg + 180 - 2 * fan_deg; }

/// More than this cannot be bridged.
constexpr double kMostUnmeasuredDeg = 15;

/// The degrees of ray directions that were measured from neither side, at the worst point of the field of view.
double unmeasured_degrees(const std::vector<Coverage::Hole>& holes, const Fan& fan);

}  // namespace conestream
