#include "calib/axis/axis_model.hpp"

#include <algorithm>
#include <cmath>

#include "core/setup.hpp"

namespace conestream {

AxisModel::AxisModel(const Setup& setup, OffsetOf offset_of)
    : setup_(setup), offset_of_(offset_of), orbit_(fit_orbit(setup.geometry)) {
  const Geometry& geometry = setup.geometry;
  if (geometry.circle) {
    stated_ = {geometry.circle->offset_mm[0], geometry.circle->roll_deg};
    source_to_detector_mm_ = geometry.circle->source_to_detector_mm;
    angles_deg_ = geometry.angles_deg;
    return;
  }
  const Pose& first = geometry.poses.front();
  const Vec3 to_center = orbit_.axes_at(first.source).components(first.center - first.source);
  stated_.offset_mm = to_center.x;
  source_to_detector_mm_ = to_center.y;
  for (const Pose& pose : geometry.poses) angles_deg_.push_back(orbit_.angle_deg_of(pose.source));
}

Circle AxisModel::circle_with(const AxisGuess& guess) const {
  Circle circle = setup_.geometry.circle.value();
  circle.offset_mm = {guess.offset_mm, circle.offset_mm[1] + guess.drop_mm};
  circle.roll_deg = guess.roll_deg;
  return circle;
}

Pose AxisModel::with_offset(Pose upright, double offset_mm) const {
  const SourceAxes axes = orbit_.axes_at(upright.source);
  if (offset_of_ == OffsetOf::panel) {
    upright.center = upright.center + (offset_mm - stated_.offset_mm) * axes.tangent;
    return upright;
  }
  // The source and the panel slide along the panel's rows, until the axis is seen at the angle that gives the offset.
  const Vec3 normal = axes.components(cross(upright.column_step, upright.row_step));
  const double skew = std::atan(normal.x / normal.y), length = std::hypot(stated_.offset_mm, source_to_detector_mm_);
  const double turn = std::asin(std::clamp(offset_mm / length, -1.0, 1.0)) - std::asin(stated_.offset_mm / length);
  const double depth = norm(orbit_.from_axis(upright.source)) * std::cos(skew);
  const Vec3 slide =
      depth * (std::tan(skew + turn) - std::tan(skew)) * (std::cos(skew) * axes.tangent - std::sin(skew) * axes.inward);
  upright.source = upright.source + slide;
  upright.center = upright.center + slide;
  return upright;
}

Pose AxisModel::pose(int view, const AxisGuess& guess) const {
  const Detector& detector = setup_.detector;
  const double sign = guess.reversed ? -1 : 1;
  if (setup_.geometry.circle) {
    return pose_on(circle_with(guess), sign * angles_deg_[view], detector.pixel_mm, detector.orientation);
  }
  Pose pose = with_offset(as_upright(setup_.geometry.poses[view], detector.orientation), guess.offset_mm);
  const SourceAxes axes = orbit_.axes_at(pose.source);
  pose.center = pose.center - guess.drop_mm * axes.up;
  pose.column_step = sign * rotated(pose.column_step, axes.inward, radians(guess.roll_deg));
  pose.row_step = rotated(pose.row_step, axes.inward, radians(guess.roll_deg));
  return as_delivered(pose, detector.orientation);
}

Setup AxisModel::setup_with(const AxisGuess& guess) const {
  Setup setup = setup_;
  Geometry& geometry = setup.geometry;
  for (int view = 0; view < geometry.views(); ++view) geometry.poses[view] = pose(view, guess);
  if (geometry.circle) geometry.circle = circle_with(guess);
  if (!guess.reversed) return setup;
  if (geometry.circle) {
    for (double& angle : geometry.angles_deg) angle = -angle;
  } else {
    setup.detector.orientation.flip_columns = !setup.detector.orientation.flip_columns;
  }
  return setup;
}

}  // namespace conestream
