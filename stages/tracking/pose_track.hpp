#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/setup/fwd.hpp"
#include "stages/plan/orbit.hpp"

namespace conestream {

/// What a frame says of where it was taken.
struct Whereabouts {
  std::optional<Pose> pose;  ///< Of the upright picture. It is unchecked, and may be kLostPose.
  std::optional<double> angle_deg;
};

/// By view. A view whose frame did not come has no entry.
using FrameWhereabouts = std::map<int, Whereabouts>;

/// The poses that a tracker gave for some of a scan's views, less those that cannot be true, and what they imply for
/// the other views. Poses that it hands out are of the pixel grid as delivered.
class PoseTrack {
 public:
  /// Both must outlast it.
  PoseTrack(const Setup& setup, const FrameWhereabouts& frames);

  /// The views that have a pose to be trusted, in rising order.
  const std::vector<int>& views() const { return views_; }
  const Pose& pose_of(int view) const { return poses_.at(view); }

  /// Why each other stated pose is not trusted.
  const std::map<int, std::string>& faults() const { return faults_; }

  /// What two of views() imply for a view between them. If they are the same, the view may lie anywhere.
  Pose between(int before, int after, int view) const;

  /// The turn about the orbit's axis from one of views() to another, the short way round.
  double turn_deg(int from, int to) const;

  struct Lag {
    int frames = 0;  ///< By which the poses come late. It is 0 unless they show it, as those of an even turn seldom do.
    bool is_proven = false;  ///< By the frames' angles. Without those, the gantry may just have waited.
  };
  Lag lag() const;

 private:
  /// As if the gantry stood at 0 degrees. That takes out the turn, and leaves what changes slowly.
  Pose unwound(int view) const { return orbit_.turned(pose_of(view), -angle_of(view)); }
  double angle_of(int view) const { return orbit_.angle_deg_of(pose_of(view).source); }
  std::optional<double> measured_deg(int view) const;
  /// The angle that the frame states, or the planned one. Only their differences count, since their zeros may differ.
  double expected_deg(int view, bool is_measured) const;
  /// The turn between two views by their frames' angles if both state one, and else by the planned angles.
  double expected_turn_deg(int from, int to) const;

  int lag_behind_angles() const;
  int lag_at_start() const;

  std::string why_absurd(const Pose& upright, int view) const;
  void distrust_repeats();
  void distrust_jumps();
  void drop_faulty_views();

  const Setup& setup_;
  const FrameWhereabouts& frames_;
  Orbit orbit_;  ///< The planned one.
  std::map<int, Pose> poses_;
  std::vector<int> views_;
  std::map<int, std::string> faults_;
};

}  // namespace conestream
