#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <vector>

namespace conestream {

/// How a set of views covers the turn, whatever their order. All angles are in degrees.
///
/// Each view stands for the arc up to halfway to its neighbours, and views at one angle share theirs. A gap that is out
/// of step with those around it is a hole. Confidence falls smoothly towards a hole, so that rays from the opposite
/// side take over. A short scan is just a turn with one wide hole.
///
/// A scan that shifts its panel first to one side and then to the other has two sweeps. Each covers the turn by itself.
class Coverage {
 public:
  struct Hole {
    double start = 0, width = 0;
    bool bridged = false;  ///< A narrow one, which its neighbours fill where no opposite ray does.
    bool tapers = true;    ///< A bridged one lowers confidence only if the opposite side has none near.
    int sweep = 0;
    double step = 0;  ///< The views on either side stand half of this from its edges.

    bool contains(double angle) const;
  };

  /// `sweeps` says which of the `sweep_count` each view belongs to. It may be left out if there is only one.
  explicit Coverage(std::vector<double> angles, std::vector<int> sweeps = {}, int sweep_count = 1);

  int views() const { return static_cast<int>(angles_.size()); }
  double angle(int view) const { return angles_[view]; }
  int sweep(int view) const { return sweeps_[view]; }
  const std::vector<Hole>& holes() const { return holes_; }

  /// The views before and after this one around the turn. Across an open hole, it is the view itself.
  std::array<int, 2> neighbors(int view) const { return neighbors_[view]; }

  /// The arc that a view stands for.
  double share(int view) const { return share_among(view, angles_); }

  /// The same if the views kept their order but stood at `angles`.
  double share_among(int view, std::span<const double> angles) const;

  /// From 0 in a hole to 1 far from any.
  double confidence(double angle, int sweep = 0) const;

  /// Whether both have the same holes, with edges that differ by less than `tolerance`.
  bool has_holes_of(const Coverage& other, double tolerance) const;

  /// The widest gap that is no hole.
  double widest_step() const { return widest_step_; }

  /// The holes, and as bridged ones, all other gaps that are far wider than `step`.
  std::vector<Hole> holes_beyond(double step) const;

 private:
  /// The views at one angle.
  struct Stop {
    std::vector<int> views;
    double gap = 0;  ///< To the next.
  };

  std::vector<Stop> find_stops(int sweep) const;
  std::optional<Hole> hole_after(const std::vector<Stop>& stops, int stop) const;
  void add_sweep(int sweep);

  std::vector<double> angles_;
  std::vector<int> sweeps_;
  std::vector<Stop> stops_;  ///< Of every sweep.
  std::vector<std::array<int, 2>> neighbors_;
  std::vector<int> sharers_;  ///< For each view, how many stand at its angle.
  std::vector<Hole> holes_;
  double widest_step_ = 0;
};

/// A hole in which more than this many degrees were measured from neither side cannot be bridged.
constexpr double kMostUnmeasuredDeg = 15;

}  // namespace conestream
