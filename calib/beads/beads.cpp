#include "calib/beads/beads.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <numeric>

#include "calib/beads/matching.hpp"
#include "core/error.hpp"
#include "core/support/statistics.hpp"
#include "stages/plan/orbit.hpp"

namespace conestream {
namespace {

constexpr int kMostBeads = 300;
constexpr std::size_t kLocatingViews = 16;
constexpr double kSmallestRadius = 1.25, kLargestResidual = 1;  // Pixels.
constexpr double kLeastFound = 0.7;                             // Of a view's clear shadows.
constexpr int kLongestGap = 3;                                  // Of views that may be interpolated.
constexpr double kFarthestSource = 0.05;  // From its nominal place, over its distance from the detector.
constexpr double kMostInterpolated = 0.05, kLargestScaleError = 0.03;
constexpr double kLargestTwistDeg = 45;

void check_table(const std::vector<Bead>& beads, const Panel& panel) {
  if (std::ssize(beads) < kFewestBeads || std::ssize(beads) > kMostBeads) {
    throw InputError("the phantom table has too {} beads: {}, where {} to {} are needed",
                     std::ssize(beads) < kFewestBeads ? "few" : "many", beads.size(), kFewestBeads, kMostBeads);
  }
  std::vector<Vec3> centers;
  for (const Bead& bead : beads) {
    centers.push_back(bead.center);
    const Spot radius = shadows_of({{{}, bead.diameter_mm}}, panel).front().radius;
    const auto [least, most] = std::minmax(radius.column, radius.row);
    if (least < kSmallestRadius || most > std::min(panel.columns, panel.rows) / 8.0) {
      throw InputError(
          "bead {} of the phantom table would be {:.1f} pixels wide, and must be from {} pixels to a quarter of the "
          "panel: is the table in mm, and do the beads suit the pixels?",
          centers.size(), 2 * least, 2 * kSmallestRadius);
    }
  }
  if (are_coplanar(centers))
    throw InputError("the phantom's beads are coplanar, or nearly so, and cannot fix a pose: use a helix");
}

double residual_of(const std::vector<Sighting>& sightings, const Panel& panel) {
  std::vector<double> misses;
  misses.reserve(sightings.size());
  for (const Sighting& sighting : sightings) misses.push_back(sighting.miss(panel));
  return root_mean_square(misses);
}

/// Measures every clear shadow near where the deviation puts it, and improves the deviation.
ViewFit fit_view(const Image<float>& integrals, const std::vector<Bead>& beads, const Panel& nominal,
                 Deviation& deviation) {
  ViewFit fit;
  const std::vector<Shadow> shadows = shadows_of(beads, deviation.applied_to(nominal));
  std::vector<Vec3> points;
  for (int bead = 0; bead < std::ssize(beads); ++bead) {
    if (!is_clear(shadows, bead, integrals.columns, integrals.rows)) continue;
    ++fit.clear_shadows;
    if (const auto spot = measure_shadow(integrals, shadows, bead)) {
      fit.sightings.push_back({bead, points.emplace_back(beads[bead].center), *spot});
    }
  }
  if (std::ssize(points) < std::max<double>(kFewestBeads, kLeastFound * fit.clear_shadows) || are_coplanar(points))
    return fit;
  deviation = fit_pose(nominal, fit.sightings, deviation);
  fit.residual = residual_of(fit.sightings, deviation.applied_to(nominal));
  // A helix also fits a pose that is screwed on by some beads, far from the nominal one.
  const double strayed_mm = norm(deviation.applied_to(nominal).pose.source - nominal.pose.source);
  fit.fitted =
      fit.residual < kLargestResidual && strayed_mm < kFarthestSource * norm(nominal.pose.center - nominal.pose.source);
  return fit;
}

void check_views(const std::vector<ViewFit>& views) {
  const auto fitted = std::ranges::count_if(views, &ViewFit::fitted);
  if (fitted <= std::ssize(views) / 2) {
    throw InputError(
        "the phantom table matches the beads in only {} of {} views. It is the wrong table or is mirrored, too few "
        "beads are on the panel, or the configuration's direction of rotation, flips or distances are wrong",
        fitted, views.size());
  }
  for (int view = 0, gap = 0, total = 0; view < std::ssize(views); ++view) {
    gap = views[view].fitted ? 0 : gap + 1;
    total += views[view].fitted ? 0 : 1;
    if (gap > kLongestGap || total > 1 + kMostInterpolated * std::ssize(views)) {
      throw InputError(
          "too few beads of the phantom table were found in {} of {} views, such as view {}: a view needs {} that are "
          "clear of each other and not coplanar. Centre the phantom, and check the table and the angles",
          std::ssize(views) - fitted, views.size(), view, kFewestBeads);
    }
  }
}

void interpolate_gaps(const std::vector<ViewFit>& views, std::vector<Deviation>& deviations) {
  const int count = static_cast<int>(views.size());
  for (int view = 0; view < count; ++view) {
    if (views[view].fitted) continue;
    int before = view, after = view;
    while (before >= 0 && !views[before].fitted) --before;
    while (after < count && !views[after].fitted) ++after;
    if (before < 0) before = after;
    if (after == count) after = before;
    const double share = before == after ? 0 : static_cast<double>(view - before) / (after - before);
    std::ranges::transform(deviations[before].values, deviations[after].values, deviations[view].values.begin(),
                           [&](double a, double b) { return std::lerp(a, b, share); });
  }
}

/// A table of the wrong scale fits perfectly, with the source nearer or farther, and would scale every volume.
void check_scale(double fitted_mm, double nominal_mm) {
  if (std::abs(fitted_mm / nominal_mm - 1) <= kLargestScaleError) return;
  throw InputError(
      "the beads put the source {:.1f} mm from the axis, but the configuration says {:.1f}: either the phantom table "
      "has the wrong scale, or geometry.source_to_axis_mm is over {:.0f}% off",
      fitted_mm, nominal_mm, 100 * kLargestScaleError);
}

/// Volumes turn with the phantom's frame, and their anatomical labels do not.
void check_twist(double twist_deg) {
  if (std::abs(twist_deg) <= kLargestTwistDeg) return;
  throw InputError(
      "the phantom stood twisted by {:.0f} degrees about the axis, so in its frame a patient's left, right, front and "
      "back would be mislabelled: use --recenter",
      twist_deg);
}

/// A few of the fitted views, in the orbit's frame.
std::vector<SightedView> some_views(std::vector<ViewFit> views, const RigidMotion& placement,
                                    const RigidMotion& orbit) {
  constexpr std::size_t kCount = 6;
  std::erase_if(views, [](const ViewFit& view) { return !view.fitted; });
  std::vector<SightedView> some;
  for (ViewFit& view : thinned(views, kCount)) {
    view.panel.pose = orbit.undo(placement.apply(view.panel.pose));
    for (Sighting& sighting : view.sightings) sighting.point = orbit.undo(placement.apply(sighting.point));
    some.push_back({view.panel, view.sightings});
  }
  return some;
}

class BeadScan {
 public:
  BeadScan(const RecordedScan& scan, const std::vector<Bead>& beads)
      : poses_(scan.setup.geometry.poses),
        beads_(beads),
        projections_(scan, 1),
        matcher_(beads, projections_.panel(poses_.front())) {
    std::vector<int> all(poses_.size());
    std::iota(all.begin(), all.end(), 0);
    const std::vector<int> some = thinned(all, kLocatingViews);
    std::vector<SpottedView> views(some.size());
    tbb::parallel_for(std::size_t{0}, some.size(), [&](std::size_t index) {
      views[index] = spotted(projections_.at(some[index]), projections_.panel(poses_[some[index]]));
    });
    placement_ = matcher_.locate(views);
  }

  const RigidMotion& placement() const { return placement_; }

  std::vector<ViewFit> fit_views() const {
    std::vector<ViewFit> views(poses_.size());
    std::vector<Deviation> deviations(poses_.size());
    tbb::parallel_for(std::size_t{0}, poses_.size(), [&](std::size_t view) {
      const Image<float> integrals = projections_.at(static_cast<int>(view));
      const Match match = matcher_.match(spotted(integrals, nominal(view)));
      deviations[view] = match.deviation;
      if (match.beads >= kFewestBeads) views[view] = fit_view(integrals, beads_, nominal(view), deviations[view]);
    });
    check_views(views);
    steady_depths(views, deviations);
    interpolate_gaps(views, deviations);
    for (std::size_t view = 0; view < views.size(); ++view)
      views[view].panel = deviations[view].applied_to(nominal(view));
    return views;
  }

 private:
  Panel nominal(std::size_t view) const { return projections_.panel(placement_.undo(poses_[view])); }

  /// Only perspective shows how far away the source is, so one view leaves that loose by millimetres. Fits each view
  /// again, with the depth that its neighbours agree on.
  void steady_depths(std::vector<ViewFit>& views, std::vector<Deviation>& deviations) const {
    constexpr double kNeighbourhood = 0.15;  // Of the distance from source to detector.
    std::vector<double> depths(views.size());
    for (std::size_t view = 0; view < views.size(); ++view)
      depths[view] = deviations[view].source_depth_mm(nominal(view).pose);
    tbb::parallel_for(std::size_t{0}, views.size(), [&](std::size_t view) {
      if (!views[view].fitted) return;
      const Pose& pose = poses_[view];
      std::vector<double> near;
      for (std::size_t other = 0; other < views.size(); ++other) {
        const bool is_near =
            norm(poses_[other].source - pose.source) < kNeighbourhood * norm(pose.center - pose.source);
        if (is_near && views[other].fitted) near.push_back(depths[other]);
      }
      deviations[view] = fit_pose(nominal(view), views[view].sightings, deviations[view], median(near));
      views[view].residual = residual_of(views[view].sightings, deviations[view].applied_to(nominal(view)));
    });
  }

  SpottedView spotted(const Image<float>& integrals, const Panel& panel) const {
    return {panel, find_spots(integrals, shadows_of(beads_, panel))};
  }

  const std::vector<Pose>& poses_;
  const std::vector<Bead>& beads_;
  Projections projections_;
  Matcher matcher_;
  RigidMotion placement_;
};

}  // namespace

BeadCalibration calibrate_beads(const RecordedScan& scan, const std::vector<Bead>& beads, PoseFrame frame) {
  const Setup& setup = scan.setup;
  const Orbit nominal_orbit = fit_orbit(setup.geometry);
  check_table(beads, {setup.geometry.poses.front(), setup.detector.columns, setup.detector.rows});
  const BeadScan bead_scan(scan, beads);
  BeadCalibration fit{.views = bead_scan.fit_views()};

  const RigidMotion& placement = bead_scan.placement();
  std::vector<double> residuals;
  for (std::size_t view = 0; view < fit.views.size(); ++view) {
    fit.geometry.poses.push_back(placement.apply(fit.views[view].panel.pose));
    fit.geometry.angles_deg.push_back(nominal_orbit.angle_deg_of(setup.geometry.poses[view].source));
    if (fit.views[view].fitted) residuals.push_back(fit.views[view].residual);
  }
  fit.residual = root_mean_square(residuals);
  const BestCircle best = fit_best_circle(fit.geometry, setup.detector.orientation);
  check_scale(best.circle.source_to_axis_mm, nominal_orbit.radius);
  fit.circle = best.circle;
  fit.sway = best.sway;
  fit.sway_noise = sway_noise(some_views(fit.views, placement, best.frame), setup.detector.orientation);
  const Pose axes = best.frame.undo(placement.apply(Pose{.column_step = {1, 0, 0}, .row_step = {0, 0, 1}}));
  fit.phantom_origin = axes.source;
  fit.phantom_twist_deg = degrees(std::atan2(axes.column_step.y, axes.column_step.x));
  fit.phantom_tilt_deg = degrees(std::acos(std::min(axes.row_step.z, 1.0)));
  if (frame == PoseFrame::phantom) check_twist(fit.phantom_twist_deg);
  for (Pose& pose : fit.geometry.poses) pose = frame == PoseFrame::orbit ? best.frame.undo(pose) : placement.undo(pose);
  if (!setup.geometry.angles_deg.empty()) fit.geometry.angles_deg = setup.geometry.angles_deg;
  check_reconstructible(setup, fit.geometry,
                        frame == PoseFrame::phantom ? ". If the phantom's place is the cause, use --recenter" : "");
  return fit;
}

}  // namespace conestream
