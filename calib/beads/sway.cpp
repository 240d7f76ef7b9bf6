#include "calib/beads/sway.hpp"

#include <cmath>

#include "stages/orbit.hpp"

namespace conestream {
namespace {

/// The quantities of an upright pose in the orbit's frame, with their means still in them.
Sway measure(const Pose& pose, double nominal_deg) {
  const Orbit about_z;
  const SourceAxes axes = about_z.axes_at(pose.source);
  const Vec3 center = axes.components(pose.center), columns = axes.components(pose.column_step);
  return {.source_inward_mm = dot(pose.source, axes.inward),
          .source_up_mm = pose.source.z,
          .detector_u_mm = center.x,
          .detector_v_mm = -center.z,
          .detector_away_mm = center.y,
          .roll_deg = degrees(std::atan2(-columns.z, columns.x)),
          .angle_deg = std::remainder(about_z.angle_deg_of(pose.source) - nominal_deg, 360)};
}

/// Takes a quantity's mean out of every view, and returns it.
double take_mean(std::vector<Sway>& views, double Sway::* quantity) {
  double mean = 0;
  for (const Sway& view : views) mean += view.*quantity / static_cast<double>(views.size());
  for (Sway& view : views) view.*quantity -= mean;
  return mean;
}

}  // namespace

BestCircle fit_best_circle(const Geometry& geometry, Orientation orientation) {
  const Orbit orbit = fit_orbit(geometry);
  const Vec3 hinge = cross({0, 0, 1}, orbit.axis);
  BestCircle best{{.shift = orbit.center}};
  if (norm(hinge) > 0) best.frame.tilt_deg = degrees(std::asin(norm(hinge))) * normalized(hinge);
  for (int view = 0; view < geometry.views(); ++view) {
    best.sway.push_back(
        measure(as_upright(best.frame.undo(geometry.poses[view]), orientation), geometry.angles_deg[view]));
  }
  best.frame.twist_deg = take_mean(best.sway, &Sway::angle_deg);
  const double radius = -take_mean(best.sway, &Sway::source_inward_mm);
  best.circle = {radius,
                 radius + take_mean(best.sway, &Sway::detector_away_mm),
                 {take_mean(best.sway, &Sway::detector_u_mm), take_mean(best.sway, &Sway::detector_v_mm)},
                 take_mean(best.sway, &Sway::roll_deg)};
  return best;
}

}  // namespace conestream
