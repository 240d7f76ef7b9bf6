#include "stages/plan/scan_plan.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "core/error.hpp"
#include "core/setup.hpp"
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

void set_redundancy(RayWeights& weights, const Fan& fan, const Coverage& coverage, double source_deg, int sweep) {
  if (fan.is_half) {
    weights.half_fan_slope = static_cast<float>(fan.long_side_sign(sweep) / std::tan(radians(fan.short_side_deg())));
  }
  weights.confidence = static_cast<float>(coverage.confidence(source_deg, sweep));
  weights.samples_per_tangent = static_cast<float>(RayWeights::kSamples / 2.0 / std::tan(radians(fan.widest_deg)));
  const auto in_other_sweep = [&](double angle) { return fan.sweeps > 1 ? coverage.confidence(angle, 1 - sweep) : 0; };
  for (int sample = 0; sample <= RayWeights::kSamples; ++sample) {
    const double fan_deg = degrees(std::atan((sample - RayWeights::kSamples / 2.0) / weights.samples_per_tangent));
    const double across = opposite_angle(source_deg, fan_deg);
    weights.opposite_confidence[sample] =
        static_cast<float>(coverage.confidence(across, sweep) + in_other_sweep(source_deg));
    weights.alike_confidence[sample] = static_cast<float>(in_other_sweep(across));
  }
}

}  // namespace

ScanPlan::ScanPlan(const Setup& setup)
    : orbit_(fit_orbit(setup.geometry)),
      panels_(binned_panels(setup)),
      is_ideal_circle_(setup.geometry.circle.has_value()),
      beam_(measure_beam(panels_, orbit_)),
      coverage_(source_angles(setup.geometry, orbit_), beam_.sweeps, beam_.fan.sweeps),
      reported_angles_(setup.geometry.angles_deg),
      field_(checked_field()),
      volume_(setup.volume),
      sampling_(choose_sampling(panel_at_axis(panels_, orbit_), volume_.grid, setup.filter)),
      needs_whole_panel_(setup.corrections.rings),
      layout_{.raw_columns = setup.detector.columns,
              .raw_rows = setup.detector.rows,
              .binned_columns = panels_[0].columns,
              .binned_rows = panels_[0].rows,
              .extends_rows = setup.corrections.truncation} {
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
  Finishing finishing{field_.body().in_voxels(grid()), volume_.mask_outside,
                      water ? static_cast<float>(1000 / *water) : 1, water ? -1000.0F : 0};
  // Measured angles can cover more than the planned ones.
  const double radius = volume_.mask_outside ? std::max(field_.body().outer_radius_mm(), beam_.field_radius_mm(orbit_))
                                             : std::numeric_limits<double>::infinity();
  slabs_.clear();
  layout_.rows = 0;
  const auto rows_of = [&](const Slab& slab) {
    return VirtualDetector(panels_[0], orbit_, sampling_, slab.margins).rows();
  };
  for (int first = 0; first < grid().size[2]; first += slab_slices) {
    Grid part = grid();
    part.origin = grid().position(0, 0, first);
    part.size[2] = slab_slices;
    finishing.first_slice = first;
    slabs_.push_back({first, part, finishing, fit_margins(panels_, orbit_, beam_.fan, sampling_, part, radius)});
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
  std::array<double, 2> arcs{};
  std::array<std::optional<double>, 2> last;
  for (int view = 0; view < views(); ++view) {
    const int sweep = coverage_.sweep(view);
    arcs[sweep] += std::remainder(coverage_.angle(view) - last[sweep].value_or(coverage_.angle(view)), 360.0);
    last[sweep] = coverage_.angle(view);
  }
  return std::max(std::abs(arcs[0]), std::abs(arcs[1]));
}

MeasuredField ScanPlan::checked_field() const {
  const Fan& fan = beam_.fan;
  const double pixel_deg = (fan.high_deg - fan.low_deg) / VirtualDetector(panels_[0], orbit_).columns();
  if (constexpr int kLeastOverlap = 4; fan.short_side_deg() < kLeastOverlap * std::abs(pixel_deg)) {
    throw InputError(
        "the rotation axis must project at least {} pixels inside the detector's edge, in every row and view: "
        "check the detector's offset and roll",
        kLeastOverlap);
  }
  std::vector<int> all(panels_.size());
  std::iota(all.begin(), all.end(), 0);
  MeasuredField field = field_of(all, coverage_);
  if (field.lines().surround_axis()) return field;
  if (arc_deg() < 180) {
    throw InputError("the arc is {:.1f} degrees, but at least 180 are needed, and {:.1f} for the whole panel{}",
                     arc_deg(), fan.needed_arc_deg(), arc_deg() < 7 ? "; angles are in degrees, not radians" : "");
  }
  // The widest hole is the one between the arc's ends.
  std::vector<Coverage::Hole> holes = coverage_.holes();
  std::ranges::sort(holes, std::greater{}, &Coverage::Hole::width);
  const Coverage::Hole& hole = holes[std::min<std::size_t>(fan.sweeps, holes.size() - 1)];
  throw InputError(
      "the arc is {:.1f} degrees, but it has a gap of {:.1f} degrees after {:.1f} that no opposite view fills; "
      "180 unbroken degrees are needed, and {:.1f} for the whole panel",
      arc_deg(), hole.width, hole.start, fan.needed_arc_deg());
}

void ScanPlan::check_volume() const {
  // The voxel nearest to the field's middle is inside if any is, near enough.
  const Vec3 middle = grid().index_of(field_.body().center());
  const auto nearest = [&](int axis) { return std::clamp(middle[axis], 0.0, grid().size[axis] - 1.0); };
  if (field_.body().contains(grid().position(nearest(0), nearest(1), nearest(2)))) return;
  throw InputError(
      "the volume lies outside the field of view, which has a radius of {:.1f} mm and reaches from z = {:.1f} to "
      "{:.1f} mm: check volume.center_mm",
      field_.body().width_mm() / 2, orbit_.center.z + orbit_.radius * beam_.bottom_slope,
      orbit_.center.z + orbit_.radius * beam_.top_slope);
}

Coverage ScanPlan::coverage_of(const std::vector<int>& views, std::vector<double> source_angles_deg) const {
  std::vector<int> sweeps;
  sweeps.reserve(views.size());
  for (const int view : views) sweeps.push_back(coverage_.sweep(view));
  return Coverage(std::move(source_angles_deg), std::move(sweeps), beam_.fan.sweeps);
}

// An ideal circle is looked at from every whole degree and from the ends of its arcs. Its mask then depends on the
// arcs alone, and not on how the views are spread over them.
MeasuredField ScanPlan::field_of(const std::vector<int>& views, const Coverage& coverage) const {
  std::vector<MeasuredView> measured;
  for (int index = 0; index < coverage.views(); ++index) {
    const bool is_end = std::ranges::count(coverage.neighbors(index), index) > 0;
    if (is_end || !is_ideal_circle_) measured.push_back(measured_view(views[index], coverage.angle(index)));
  }
  for (int angle = 0; is_ideal_circle_ && angle < 360; ++angle) {
    const auto is_open = [&](const Coverage::Hole& hole) { return !hole.bridged && hole.contains(angle + 1e-6); };
    if (std::ranges::none_of(coverage.holes(), is_open)) measured.push_back(measured_view(0, angle));
  }
  return {orbit_, beam_.fan, coverage, measured};
}

double ScanPlan::outward_slope(int view) const {
  constexpr double kReachDeg = 2;  // Nearer neighbours would show mostly the noise in their poses.
  constexpr int kMostSteps = 64;
  if (is_ideal_circle_) return 0;
  const auto turn = [&](int from, int to) {
    return std::remainder(coverage_.angle(to) - coverage_.angle(from), 360.0);
  };
  const auto radius = [&](int at) { return norm(orbit_.from_axis(panels_[at].pose.source)); };
  std::array ends{view, view};
  for (int side = 0; side < 2; ++side) {
    for (int step = 0; step < kMostSteps && std::abs(turn(view, ends[side])) < kReachDeg; ++step) {
      ends[side] = coverage_.neighbors(ends[side])[side];
    }
  }
  const double span = turn(ends[0], ends[1]);
  return span < kReachDeg / 4 ? 0 : (radius(ends[1]) - radius(ends[0])) / (radius(view) * radians(span));
}

MeasuredView ScanPlan::measured_view(int view, double source_angle_deg) const {
  return {panel(view, source_angle_deg), coverage_.sweep(view)};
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
  plan.weights.outward_slope = static_cast<float>(outward_slope(view));
  set_redundancy(plan.weights, beam_.fan, coverage, source_angle_deg, coverage_.sweep(view));
  return plan;
}

}  // namespace conestream
