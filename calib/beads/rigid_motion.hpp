#pragma once

#include "core/geometry/pose.hpp"

namespace conestream {

/// `a` turned about `turn_deg`, by as many degrees as that is long.
inline Vec3 turned_by(Vec3 a, Vec3 turn_deg) {
  const double angle_deg = norm(turn_deg);
  return angle_deg > 0 ? rotated(a, turn_deg / angle_deg, radians(angle_deg)) : a;
}

/// A twist about z, then a tilt about a level axis, then a shift.
struct RigidMotion {
  double twist_deg = 0;
  Vec3 tilt_deg, shift;

  Vec3 turn(Vec3 a) const { return turned_by(turned_by(a, {0, 0, twist_deg}), tilt_deg); }
  Vec3 turn_back(Vec3 a) const { return turned_by(turned_by(a, -tilt_deg), {0, 0, -twist_deg}); }

  Vec3 apply(Vec3 point) const { return turn(point) + shift; }
  Vec3 undo(Vec3 point) const { return turn_back(point - shift); }

  Pose apply(const Pose& pose) const {
    return {apply(pose.source), apply(pose.center), turn(pose.column_step), turn(pose.row_step)};
  }
  Pose undo(const Pose& pose) const {
    return {undo(pose.source), undo(pose.center), turn_back(pose.column_step), turn_back(pose.row_step)};
  }
};

}  // namespace conestream
