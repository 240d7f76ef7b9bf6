#include "stages/plan/beam.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "core/error.hpp"

namespace conestream {
namespace {

constexpr double kHalfFanOffset = 0.1, kSweepOffset = 0.05;  // Of the panel's width.
constexpr double kSteepestRayDeg = 60, kSteepestTiltedRayDeg = 70, kLargestPanelTurnDeg = 45;
constexpr double kUnbounded = std::numeric_limits<double>::infinity();

struct Range {
  double low = kUnbounded, high = -kUnbounded;

  void include(double value) {
    low = std::min(low, value);
    high = std::max(high, value);
  }
};

void check_panel(const Panel& panel, const Orbit& orbit, std::size_t view) {
  const SourceAxes axes = orbit.axes_at(panel.pose.source);
  // Every ray must also meet the virtual detector, which stays upright when the orbit tilts.
  const double steepest = std::min(kSteepestRayDeg, kSteepestTiltedRayDeg - std::round(orbit.tilt_deg()));
  const Vec3 normal = normalized(cross(panel.pose.column_step, panel.pose.row_step));
  if (const double turn = degrees(std::acos(std::min(std::abs(dot(normal, axes.inward)), 1.0)));
      !(turn < kLargestPanelTurnDeg)) {
    throw InputError("the detector of view {} is turned {:.0f} degrees from the central ray, and the limit is {}", view,
                     turn, kLargestPanelTurnDeg);
  }
  for (const Vec3 corner : panel.corners(axes)) {
    const double angle = degrees(std::acos(dot(normalized(corner - panel.pose.source), axes.inward)));
    if (angle > steepest) {
      throw InputError(
          "a corner of the detector in view {} is {:.0f} degrees from the central ray, and the limit is {}: check that "
          "the pixel size and the distances are in mm",
          view, angle, steepest);
    }
  }
}

/// The virtual rows, without margins, that the volume's shadow can reach as it turns.
Range shadow_rows(const VirtualDetector& detector, const Orbit& orbit, const Grid& grid, double most_radius) {
  const auto& size = grid.size;
  Range height;
  double radius = 0;
  for (int corner = 0; corner < 8; ++corner) {
    const Vec3 point =
        grid.position((corner & 1) * (size[0] - 1), (corner >> 1 & 1) * (size[1] - 1), (corner >> 2) * (size[2] - 1));
    height.include(orbit.height_of(point));
    radius = std::max(radius, norm(orbit.from_axis(point)));
  }
  radius = std::min(radius, most_radius);
  const Vec3 inward = orbit.axes_at(detector.pose().source).inward;
  Range rows;
  for (const double along : {-radius, radius}) {
    for (const double up : {height.low, height.high}) {
      const Vec3 point = orbit.center + along * inward + up * orbit.axis;
      if (detector.depth_of(point) < orbit.radius / 10) return {-kUnbounded, kUnbounded};
      rows.include(detector.project(point)[1]);
    }
  }
  return rows;
}

/// How far each panel is shifted along the tangent, over its width.
std::vector<double> shifts_of(const std::vector<Panel>& panels, const Orbit& orbit) {
  std::vector<double> shifts;
  shifts.reserve(panels.size());
  for (const Panel& panel : panels) {
    check_panel(panel, orbit, shifts.size());
    const VirtualDetector detector(panel, orbit);
    shifts.push_back(0.5 - (detector.project(orbit.center)[0] + 0.5) / detector.columns());
  }
  return shifts;
}

/// The panel is shifted both ways, and never in between as it would be if it only swayed.
bool has_two_sweeps(const std::vector<double>& shifts) {
  const auto [least, most] = std::ranges::minmax(shifts);
  return least < 0 && most > 0 &&
         std::ranges::all_of(shifts, [](double shift) { return std::abs(shift) > kSweepOffset; });
}

}  // namespace

double Beam::half_cone_deg() const { return degrees(std::atan(std::max(top_slope, -bottom_slope))); }

double Beam::field_radius_mm(const Orbit& orbit) const { return orbit.radius * std::sin(radians(fan.reach_deg())); }

Beam measure_beam(const std::vector<Panel>& panels, const Orbit& orbit) {
  const std::vector<double> shifts = shifts_of(panels, orbit);
  const double mean_shift = std::accumulate(shifts.begin(), shifts.end(), 0.0) / static_cast<double>(shifts.size());
  const bool is_two = has_two_sweeps(shifts);
  Range left, right, top, bottom;
  std::vector<int> sweeps;
  for (const Panel& panel : panels) {
    const bool is_mirrored = is_two && shifts[sweeps.size()] < 0;
    sweeps.push_back(is_mirrored ? 1 : 0);
    const SourceAxes axes = orbit.axes_at(panel.pose.source);
    // A source that sways in or out sees the same field under another angle.
    const double radius = norm(orbit.from_axis(panel.pose.source)) / orbit.radius;
    const double lift = orbit.height_of(panel.pose.source) / orbit.radius;
    const auto ray_to = [&](Vec3 corner) {
      const Vec3 ray = axes.components(corner - panel.pose.source);
      return ray / ray.y;
    };
    const auto fan_deg = [&](Vec3 ray) { return degrees(std::asin(radius * ray.x / std::hypot(ray.x, 1))); };
    const auto corners = panel.corners(axes);
    for (const int edge : {0, 2}) {
      const Vec3 from = ray_to(corners[edge]), to = ray_to(corners[edge + 1]);
      left.include(is_mirrored ? -fan_deg(to) : fan_deg(from));
      right.include(is_mirrored ? -fan_deg(from) : fan_deg(to));
      const double slope = (to.z - from.z) / (to.x - from.x);
      (edge == 0 ? top : bottom).include(radius * (from.z - slope * from.x) + lift);
    }
  }
  const Fan fan{.low_deg = left.high,
                .high_deg = right.low,
                .is_half = is_two || std::abs(mean_shift) > kHalfFanOffset + 1e-6,
                .sweeps = is_two ? 2 : 1,
                .widest_deg = std::max(-left.low, right.high)};
  return {fan, top.low, bottom.high, std::move(sweeps)};
}

PanelAtAxis panel_at_axis(const std::vector<Panel>& panels, const Orbit& orbit) {
  const VirtualDetector first(panels.front(), orbit);
  const double width = first.pixel_mm_at_axis(), aspect = norm(first.pose().row_step) / norm(first.pose().column_step);
  const auto is_aligned = [&](const Panel& panel) { return VirtualDetector(panel, orbit).rectification().aligned; };
  return {
      orbit.center, {width, width * aspect}, first.columns(), first.rows(), !std::ranges::all_of(panels, is_aligned)};
}

Margins fit_margins(const std::vector<Panel>& panels, const Orbit& orbit, const Fan& fan, const Sampling& sampling,
                    const Grid& grid, double radius_mm) {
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
      if (fan.is_half) columns.include(detector.project(mirrored)[0]);
    }
    const Range shadow = shadow_rows(detector, orbit, grid, radius_mm);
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
