#include "stages/plan/beam.hpp"

#include <algorithm>
#include <limits>

#include "core/error.hpp"

namespace conestream {
namespace {

constexpr double kHalfFanOffset = 0.1;  // Of the panel's width.
constexpr double kSteepestRayDeg = 60, kLargestPanelTurnDeg = 45;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Range {
  double low = kInfinity, high = -kInfinity;

  void include(double value) { low = std::min(low, value), high = std::max(high, value); }
};

void check_panel(const Panel& panel, const SourceAxes& axes, std::size_t view) {
  const Vec3 normal = normalized(cross(panel.pose.column_step, panel.pose.row_step));
  if (const double turn = degrees(std::acos(std::min(std::abs(dot(normal, axes.inward)), 1.0)));
      !(turn < kLargestPanelTurnDeg)) {
    throw InputError("the detector of view {} is turned {:.0f} degrees from the central ray, and the limit is {}", view,
                     turn, kLargestPanelTurnDeg);
  }
  for (const Vec3 corner : panel.corners(axes)) {
    const double angle = degrees(std::acos(dot(normalized(corner - panel.pose.source), axes.inward)));
    if (angle > kSteepestRayDeg) {
      throw InputError(
          "a corner of the detector in view {} is {:.0f} degrees from the central ray, and the limit is {}: check that "
          "the pixel size and the distances are in mm",
          view, angle, kSteepestRayDeg);
    }
  }
}

/// The virtual rows, without margins, that the volume's shadow can reach as it turns.
Range shadow_rows(const VirtualDetector& detector, const Orbit& orbit, const Beam& beam, const VolumeSettings& volume) {
  const auto& size = volume.grid.size;
  Range height;
  double radius = 0;
  for (int corner = 0; corner < 8; ++corner) {
    const Vec3 point = volume.grid.position((corner & 1) * (size[0] - 1), (corner >> 1 & 1) * (size[1] - 1),
                                            (corner >> 2) * (size[2] - 1));
    height.include(orbit.height_of(point));
    radius = std::max(radius, norm(orbit.from_axis(point)));
  }
  if (volume.mask_outside) radius = std::min(radius, beam.field_radius_mm(orbit));
  const Vec3 inward = orbit.axes_at(detector.pose().source).inward;
  Range rows;
  for (const double along : {-radius, radius}) {
    for (const double up : {height.low, height.high}) {
      const Vec3 point = orbit.center + along * inward + up * orbit.axis;
      if (detector.depth_of(point) < orbit.radius / 10) return {-kInfinity, kInfinity};
      rows.include(detector.project(point)[1]);
    }
  }
  return rows;
}

}  // namespace

double Beam::half_cone_deg() const { return degrees(std::atan(std::max(top_slope, -bottom_slope))); }

double Beam::field_radius_mm(const Orbit& orbit) const { return orbit.radius * std::sin(radians(fan.reach_deg())); }

FieldOfView Beam::field_of_view(const Orbit& orbit, const Grid& grid) const {
  const auto measured_along = [&](Vec3 direction) {
    const auto part = [&](Vec3 step) { return static_cast<float>(dot(step, direction) / orbit.radius); };
    return VoxelFunction{part(grid.step[0]), part(grid.step[1]), part(grid.step[2]), part(grid.origin - orbit.center)};
  };
  const SourceAxes axes = orbit.axes_at(orbit.center - Vec3{0, 1, 0});
  return {measured_along(axes.tangent),
          measured_along(axes.inward),
          measured_along(axes.up),
          static_cast<float>(field_radius_mm(orbit) / orbit.radius),
          static_cast<float>(top_slope),
          static_cast<float>(bottom_slope),
          static_cast<float>(std::hypot(top_slope, edge_slope)),
          static_cast<float>(std::hypot(bottom_slope, edge_slope))};
}

Beam measure_beam(const std::vector<Panel>& panels, const Orbit& orbit) {
  Range left, right, top, bottom;
  double offset = 0, edge_slope = 0;
  for (std::size_t view = 0; view < panels.size(); ++view) {
    const Panel& panel = panels[view];
    const SourceAxes axes = orbit.axes_at(panel.pose.source);
    check_panel(panel, axes, view);
    // A source that sways in or out sees the same field under another angle.
    const double radius = norm(orbit.from_axis(panel.pose.source)) / orbit.radius;
    const double lift = orbit.height_of(panel.pose.source) / orbit.radius;
    const auto corners = panel.corners(axes);
    for (const int edge : {0, 2}) {
      Vec3 from = axes.components(corners[edge] - panel.pose.source),
           to = axes.components(corners[edge + 1] - panel.pose.source);
      from = from / from.y, to = to / to.y;
      left.include(degrees(std::asin(radius * from.x / std::hypot(from.x, 1))));
      right.include(degrees(std::asin(radius * to.x / std::hypot(to.x, 1))));
      const double slope = (to.z - from.z) / (to.x - from.x);
      (edge == 0 ? top : bottom).include(radius * (from.z - slope * from.x) + lift);
      edge_slope = std::max(edge_slope, std::abs(slope));
    }
    const VirtualDetector detector(panel, orbit);
    offset += (detector.project(orbit.center)[0] + 0.5) / detector.columns() - 0.5;
  }
  const bool is_half = std::abs(offset) / static_cast<double>(panels.size()) > kHalfFanOffset + 1e-6;
  return {{left.high, right.low, is_half}, top.low, bottom.high, edge_slope};
}

PanelAtAxis panel_at_axis(const std::vector<Panel>& panels, const Orbit& orbit) {
  const VirtualDetector first(panels.front(), orbit);
  const double width = first.pixel_mm_at_axis(), aspect = norm(first.pose().row_step) / norm(first.pose().column_step);
  const auto is_aligned = [&](const Panel& panel) { return VirtualDetector(panel, orbit).rectification().aligned; };
  return {
      orbit.center, {width, width * aspect}, first.columns(), first.rows(), !std::ranges::all_of(panels, is_aligned)};
}

Margins fit_margins(const std::vector<Panel>& panels, const Orbit& orbit, const Beam& beam, const Sampling& sampling,
                    const VolumeSettings& volume) {
  // For interpolation, and because a tilted orbit's shadows shift a little at other angles than those planned.
  const double spare_rows = 3 + radians(orbit.tilt_deg()) * std::max(panels[0].rows, panels[0].columns) / 4;
  Range columns, panel_rows, needed_rows;
  for (const Panel& panel : panels) {
    const VirtualDetector detector(panel, orbit, sampling);
    const SourceAxes axes = orbit.axes_at(panel.pose.source);
    for (const Vec3 corner : panel.corners(axes)) {
      columns.include(detector.project(corner)[0]);
      panel_rows.include(detector.project(corner)[1]);
      const Vec3 mirrored = corner - 2 * dot(corner - panel.pose.source, axes.tangent) * axes.tangent;
      if (beam.fan.is_half) columns.include(detector.project(mirrored)[0]);
    }
    const Range shadow = shadow_rows(detector, orbit, beam, volume);
    needed_rows.include(shadow.low - spare_rows);
    needed_rows.include(shadow.high + spare_rows);
  }
  const auto beyond = [](double pixels) { return static_cast<int>(std::ceil(pixels - 1e-3)); };
  const auto on_panel = [&](double row) { return std::clamp(row, panel_rows.low, panel_rows.high); };
  const VirtualDetector bare(panels.front(), orbit, sampling);
  Margins margins{beyond(-columns.low), beyond(columns.high - (bare.columns() - 1)), beyond(-on_panel(needed_rows.low)),
                  beyond(on_panel(needed_rows.high) - (bare.rows() - 1))};
  margins.bottom += (bare.rows() + margins.top + margins.bottom) % 2;
  return margins;
}

}  // namespace conestream
