#include "stages/plan/scan_plan.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "core/setup.hpp"
#include "stages/filter/ramp.hpp"
#include "stages/plan/plan_checks.hpp"
#include "stages/plan/redundancy.hpp"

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

std::vector<int> all_views(std::size_t count) {
  std::vector<int> views(count);
  std::iota(views.begin(), views.end(), 0);
  return views;
}

}  // namespace

ScanPlan::ScanPlan(const Setup& setup)
    : orbit_(fit_orbit(setup.geometry)),
      panels_(binned_panels(setup)),
      is_ideal_circle_(setup.geometry.circle.has_value()),
      beam_(measure_beam(panels_, orbit_)),
      coverage_(source_angles(setup.geometry, orbit_), beam_.sweeps, beam_.fan.sweeps),
      reported_angles_(setup.geometry.angles_deg),
      field_(field_of(all_views(panels_.size()), coverage_)),
      volume_(setup.volume),
      sampling_(choose_sampling(panel_at_axis(panels_, orbit_), volume_.grid, setup.filter)),
      needs_whole_panel_(setup.corrections.rings),
      layout_{.raw_columns = setup.detector.columns,
              .raw_rows = setup.detector.rows,
              .binned_columns = panels_[0].columns,
              .binned_rows = panels_[0].rows,
              .extends_rows = setup.corrections.truncation} {
  check_plan(*this);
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
  // One back end takes every slab in turn, so all get the same number of rows. The extra ones stay on the panel,
  // since none lies below the last row of the lowest slab.
  const Margins lowest = slabs_.front().margins;
  for (Slab& slab : slabs_) {
    const int extra = layout_.rows - rows_of(slab), below = std::clamp(lowest.bottom - slab.margins.bottom, 0, extra);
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
