#include "calib/beads/sway.hpp"

#include <tbb/parallel_for.h>

#include <array>
#include <cmath>

#include "calib/linear_fit.hpp"
#include "stages/plan/orbit.hpp"

namespace conestream {
namespace {

constexpr std::array kQuantities{&Sway::source_inward_mm, &Sway::source_up_mm,     &Sway::detector_u_mm,
                                 &Sway::detector_v_mm,    &Sway::detector_away_mm, &Sway::roll_deg,
                                 &Sway::angle_deg};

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

/// From the frame's origin to the point whose shadow moves least along u. Shadows are known far better than how far
/// away the sources are, so the centre of the sources' circle can miss that point by millimetres.
Vec3 to_steadiest_point(const Geometry& geometry, const RigidMotion& frame) {
  LinearFit fit(3);
  for (const Pose& given : geometry.poses) {
    const Pose pose = frame.undo(given);
    const SourceAxes axes = Orbit().axes_at(pose.source);
    const double magnification = 1 - dot(pose.center, axes.inward) / dot(pose.source, axes.inward);
    fit.add(std::array{magnification * axes.tangent.x, magnification * axes.tangent.y, 1.0},
            dot(pose.center, axes.tangent));
  }
  const std::vector<double> found = fit.solve();
  return frame.turn({found[0], found[1], 0});
}

std::vector<Sway> without_each_bead(const SightedView& view, Orientation orientation) {
  const double angle_deg = Orbit().angle_deg_of(view.panel.pose.source);
  std::vector<Sway> refits(view.sightings.size());
  tbb::parallel_for(std::size_t{0}, refits.size(), [&](std::size_t left_out) {
    std::vector<Sighting> rest = view.sightings;
    rest.erase(rest.begin() + static_cast<std::ptrdiff_t>(left_out));
    refits[left_out] =
        measure(as_upright(fit_pose(view.panel, rest, {}).applied_to(view.panel).pose, orientation), angle_deg);
  });
  return refits;
}

}  // namespace

BestCircle fit_best_circle(const Geometry& geometry, Orientation orientation) {
  const Orbit orbit = fit_orbit(geometry);
  const Vec3 hinge = cross({0, 0, 1}, orbit.axis);
  BestCircle best{{.shift = orbit.center}};
  if (norm(hinge) > 0) best.frame.tilt_deg = degrees(std::asin(norm(hinge))) * normalized(hinge);
  best.frame.shift = orbit.center + to_steadiest_point(geometry, best.frame);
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

Sway sway_noise(const std::vector<SightedView>& views, Orientation orientation) {
  Sway noise;
  for (const SightedView& view : views) {
    std::vector<Sway> refits = without_each_bead(view, orientation);
    const double weight = (1 - 1 / static_cast<double>(refits.size())) / static_cast<double>(views.size());
    for (const auto quantity : kQuantities) {
      take_mean(refits, quantity);
      for (const Sway& refit : refits) noise.*quantity += weight * refit.*quantity * refit.*quantity;
    }
  }
  for (const auto quantity : kQuantities) noise.*quantity = std::sqrt(noise.*quantity);
  return noise;
}

}  // namespace conestream
