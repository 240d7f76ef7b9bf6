#include "stages/plan/scan_plan.hpp"

#include <algorithm>
#include <iterator>

#include "core/error.hpp"
#include "stages/filter/ramp.hpp"

namespace conestream {
namespace {

std::vector<Panel> binned_panels(const Setup& setup) {
  std::vector<Panel> panels;
  panels.reserve(setup.geometry.poses.size());
  for (const Pose& pose : setup.geometry.poses) panels.push_back(Panel::binned(pose, setup.detector));
  return panels;
}

std::vector<double> source_angles(const Geometry& geometry, const Orbit& orbit) {
  if (geometry.circle) return geometry.angles_deg;
  std::vector<double> angles;
  angles.reserve(geometry.poses.size());
  for (const Pose& pose : geometry.poses) angles.push_back(orbit.angle_deg_of(pose.source));
  return angles;
}

}  // namespace

ScanPlan::ScanPlan(const Setup& setup)
    : orbit_(fit_orbit(setup.geometry)),
      panels_(binned_panels(setup)),
      coverage_(source_angles(setup.geometry, orbit_)),
      reported_angles_(setup.geometry.angles_deg),
      beam_(measure_beam(panels_, orbit_)),
      volume_(setup.volume),
      sampling_(choose_sampling(panel_at_axis(panels_, orbit_), volume_.grid, setup.filter)),
      needs_whole_panel_(setup.corrections.rings),
      layout_{.raw_columns = setup.detector.columns,
              .raw_rows = setup.detector.rows,
              .binned_columns = panels_[0].columns,
              .binned_rows = panels_[0].rows,
              .extends_rows = setup.corrections.truncation} {
  check_coverage();
  check_volume();
  cut(grid().size[2]);
  layout_.columns = virtual_detector(0, coverage_.angle(0)).columns();
  layout_.padded_columns = padded_length(layout_.columns);
  ramp_ = ramp_response(layout_.padded_columns, setup.filter, sampling_);
}

ScanPlan ScanPlan::in_slabs(int count) const {
  constexpr int kTileSlices = 32;  // Thick slabs are whole tiles. Thin ones would come out too uneven.
  const int whole = grid().size[2], even = (whole + count - 1) / count;
  ScanPlan plan = *this;
  if (count > 1) plan.cut(even > 8 * kTileSlices ? (even + kTileSlices - 1) / kTileSlices * kTileSlices : even);
  return plan;
}

void ScanPlan::cut(int slab_slices) {
  const std::optional<double> water = volume_.water_per_mm;
  slabs_.clear();
  layout_.rows = 0;
  const auto rows_of = [&](const Slab& slab) {
    return VirtualDetector(panels_[0], orbit_, sampling_, slab.margins).rows();
  };
  for (int first = 0; first < grid().size[2]; first += slab_slices) {
    VolumeSettings part = volume_;
    part.grid.origin = grid().position(0, 0, first);
    part.grid.size[2] = slab_slices;
    const Finishing finishing{beam_.field_of_view(orbit_, part.grid), volume_.mask_outside,
                              water ? static_cast<float>(1000 / *water) : 1, water ? -1000.0F : 0};
    slabs_.push_back({first, part.grid, finishing, fit_margins(panels_, orbit_, beam_, sampling_, part)});
    layout_.rows = std::max(layout_.rows, rows_of(slabs_.back()));
  }
  // One back end takes every slab in turn, so all get the same number of rows. The extra ones stay on the panel.
  const Margins whole = slabs_.front().margins;
  for (Slab& slab : slabs_) {
    const int extra = layout_.rows - rows_of(slab), below = std::clamp(whole.bottom - slab.margins.bottom, 0, extra);
    slab.margins.bottom += below;
    slab.margins.top += extra - below;
  }
}

double ScanPlan::arc_deg() const {
  double arc = 0;
  for (int view = 1; view < views(); ++view) {
    arc += std::remainder(coverage_.angle(view) - coverage_.angle(view - 1), 360.0);
  }
  return std::abs(arc);
}

void ScanPlan::check_coverage() const {
  const Fan& fan = beam_.fan;
  const double pixel_deg = (fan.high_deg - fan.low_deg) / VirtualDetector(panels_[0], orbit_).columns();
  if (constexpr int kLeastOverlap = 4; fan.short_side_deg() < kLeastOverlap * std::abs(pixel_deg)) {
    throw InputError(
        "the rotation axis must project at least {} pixels inside the detector's edge, in every row and view: "
        "check the detector's offset and roll",
        kLeastOverlap);
  }
  std::vector<Coverage::Hole> open;
  std::ranges::copy_if(coverage_.holes(), std::back_inserter(open), [](const auto& hole) { return !hole.bridged; });
  constexpr double kToleranceDeg = 0.5;
  if (unmeasured_degrees(open, fan) <= kToleranceDeg) {
    if (unmeasured_degrees(coverage_.holes(), fan) <= kMostUnmeasuredDeg) return;
    open = coverage_.holes();
  }
  const double needed = fan.needed_arc_deg();
  if (fan.is_half && open.size() == 1) {
    throw InputError(
        "the detector is offset as a half fan, which needs an arc of 360 degrees, but the arc is {:.1f} degrees",
        arc_deg());
  }
  if (arc_deg() < needed) {
    throw InputError("the arc is {:.1f} degrees, but {:.1f} are needed: 180 plus the fan angle{}", arc_deg(), needed,
                     arc_deg() < 7 ? "; angles are in degrees, not radians" : "");
  }
  const auto hole = std::ranges::min(open, {}, &Coverage::Hole::width);
  throw InputError(
      "the arc is {:.1f} degrees, but it has a gap of {:.1f} degrees after {:.1f} that no opposite view fills; "
      "{:.1f} unbroken degrees are needed",
      arc_deg(), hole.width, hole.start, needed);
}

void ScanPlan::check_volume() const {
  // The voxel nearest to the field's middle is inside if any is, near enough.
  const Vec3 middle =
      grid().index_of(orbit_.center + orbit_.radius * (beam_.top_slope + beam_.bottom_slope) / 2 * orbit_.axis);
  const auto nearest = [&](int axis) {
    return static_cast<float>(std::clamp(middle[axis], 0.0, grid().size[axis] - 1.0));
  };
  if (beam_.field_of_view(orbit_, grid()).contains(nearest(0), nearest(1), nearest(2))) return;
  throw InputError(
      "the volume lies outside the field of view, which has a radius of {:.1f} mm and reaches from z = {:.1f} to "
      "{:.1f} mm: check volume.center_mm",
      beam_.field_radius_mm(orbit_), orbit_.center.z + orbit_.radius * beam_.bottom_slope,
      orbit_.center.z + orbit_.radius * beam_.top_slope);
}

double ScanPlan::source_angle(int view, std::optional<double> measured_deg) const {
  if (!measured_deg) return coverage_.angle(view);
  return reported_angles_.empty() ? *measured_deg : *measured_deg + (coverage_.angle(view) - reported_angles_[view]);
}

Panel ScanPlan::panel(int view, double source_angle_deg) const {
  Panel panel = panels_[view];
  panel.pose = orbit_.turned(panel.pose, source_angle_deg - coverage_.angle(view));
  return panel;
}

VirtualDetector ScanPlan::virtual_detector(int view, double source_angle_deg, int slab) const {
  return {panel(view, source_angle_deg), orbit_, sampling_, slabs_[slab].margins};
}

ViewPlan ScanPlan::plan_view(int view) const {
  return plan_view(view, coverage_.angle(view), coverage_.share(view), coverage_);
}

ViewPlan ScanPlan::plan_view(int view, double source_angle_deg, double share_deg, const Coverage& coverage,
                             int slab) const {
  const VirtualDetector detector = virtual_detector(view, source_angle_deg, slab);
  const auto rows_for = [&](const VirtualDetector& used) {
    return needs_whole_panel_ ? Span{0, layout_.binned_rows - 1} : used.panel_rows();
  };
  ViewPlan plan{.panel_rows = rows_for(detector),
                .counted_rows = slab > 0 ? rows_for(virtual_detector(view, source_angle_deg, slab - 1)) : Span{},
                .rectification = detector.rectification(),
                .weights = detector.weights(share_deg),
                .projection = detector.projection_of(slabs_[slab].grid)};
  const Fan& fan = beam_.fan;
  RayWeights& weights = plan.weights;
  if (fan.is_half) {
    weights.half_fan_slope =
        static_cast<float>(std::copysign(1 / std::tan(radians(fan.short_side_deg())), fan.low_deg + fan.high_deg));
  }
  weights.confidence = static_cast<float>(coverage.confidence(source_angle_deg));
  weights.samples_per_tangent = static_cast<float>(RayWeights::kSamples / 2.0 / std::tan(radians(fan.long_side_deg())));
  for (int sample = 0; sample <= RayWeights::kSamples; ++sample) {
    const double fan_deg = degrees(std::atan((sample - RayWeights::kSamples / 2.0) / weights.samples_per_tangent));
    weights.opposite_confidence[sample] =
        static_cast<float>(coverage.confidence(opposite_angle(source_angle_deg, fan_deg)));
  }
  return plan;
}

}  // namespace conestream
