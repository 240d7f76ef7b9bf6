#include "stages/filter/virtual_detector.hpp"

#include <algorithm>
#include <tuple>

#include "core/setup/detector.hpp"

namespace conestream {
namespace {

constexpr Vec3 kDown{0, 0, -1};

/// One component of `per_x` x + `per_y` y + `constant`.
PixelFunction component(int axis, Vec3 per_x, Vec3 per_y, Vec3 constant) {
  return {static_cast<float>(per_x[axis]), static_cast<float>(per_y[axis]), static_cast<float>(constant[axis])};
}

/// Whether the homography moves no pixel of a `size` square by a noticeable amount from a whole-pixel mapping.
bool is_whole(Vec3 per_column, Vec3 per_row, Vec3 constant, int size) {
  constexpr double kTolerance = 1e-3;
  const auto fraction = [](Vec3 a) { return std::hypot(std::remainder(a.x, 1), std::remainder(a.y, 1)); };
  const double drift = fraction(per_column) + fraction(per_row) + size * std::hypot(per_column.z, per_row.z);
  return fraction(constant) + size * drift < kTolerance;
}

/// The columns and rows by which a point's shadow moves when the point takes a small step from the panel's centre.
/// On a panel that leans, the same step has a longer shadow at one end than at the other, and this is the mean.
Vec3 step_in_pixels(const Panel& panel, Vec3 step) {
  const Pose& pose = panel.pose;
  return coordinates(step, pose.column_step, pose.row_step, pose.center - pose.source);
}

}  // namespace

Panel Panel::binned(const Pose& pose, const Detector& detector) {
  const int factor = detector.binning, columns = detector.columns / factor, rows = detector.rows / factor;
  const Vec3 center =
      pose.pixel((columns * factor - 1) / 2.0, (rows * factor - 1) / 2.0, detector.columns, detector.rows);
  return {{pose.source, center, factor * pose.column_step, factor * pose.row_step}, columns, rows};
}

bool Panel::is_transposed(const SourceAxes& axes) const {
  return std::abs(dot(normalized(pose.row_step), axes.tangent)) >
         std::abs(dot(normalized(pose.column_step), axes.tangent));
}

std::array<Vec3, 4> Panel::corners(const SourceAxes& axes) const {
  Vec3 right = (columns - 1) / 2.0 * pose.column_step, up = (rows - 1) / 2.0 * pose.row_step;
  if (is_transposed(axes)) std::swap(right, up);
  if (dot(right, axes.tangent) < 0) right = -right;
  if (dot(up, axes.up) < 0) up = -up;
  return {pose.center - right + up, pose.center + right + up, pose.center - right - up, pose.center + right - up};
}

VirtualDetector::VirtualDetector(const Panel& panel, const Orbit& orbit, const Sampling& sampling, Margins margins)
    : panel_(panel),
      orbit_(orbit),
      sampling_(sampling),
      axes_(orbit.axes_at(panel.pose.source)),
      normal_(normalized(cross(axes_.tangent, kDown))),
      pose_(panel.pose),
      columns_(panel.columns),
      rows_(panel.rows) {
  if (panel.is_transposed(axes_)) {
    std::swap(pose_.column_step, pose_.row_step);
    std::swap(columns_, rows_);
  }
  const int real_columns = columns_;
  pose_.column_step = norm(pose_.column_step) * sampling.column_pitch * axes_.tangent;
  pose_.row_step = norm(pose_.row_step) * sampling.row_pitch * kDown;
  columns_ = static_cast<int>(columns_ / sampling.column_pitch);
  rows_ = static_cast<int>(rows_ / sampling.row_pitch);
  if (sampling.binned_columns() > 1) line_up_columns(real_columns);
  if (sampling.slice_height > 0) line_up_rows();
  pose_.center = pose_.center + (margins.right - margins.left) / 2.0 * pose_.column_step +
                 (margins.bottom - margins.top) / 2.0 * pose_.row_step;
  columns_ += margins.left + margins.right;
  rows_ += margins.top + margins.bottom;
}

// Bins start on a pixel's edge, but not on the same one in every view. Their aliasing then averages out over the scan.
// The choice follows from the source's angle alone, so that it is the same however the views are numbered.
void VirtualDetector::line_up_columns(int real_columns) {
  constexpr double kCyclesPerTurn = 4451;    // A prime, so that no even step keeps meeting the same phase.
  constexpr double kFirstPhase = 0.1234567;  // Keeps round angles away from the jumps.
  const int count = sampling_.binned_columns();
  const double phase = orbit_.angle_deg_of(pose_.source) / 360 * kCyclesPerTurn + kFirstPhase;
  const double pixels = std::floor((phase - std::floor(phase)) * count) - (real_columns - count * columns_) / 2.0;
  pose_.center = pose_.center + pixels / count * pose_.column_step;
}

// A slice whose shadow falls on a row needs no interpolation, and so is exactly as thick as it should be.
void VirtualDetector::line_up_rows() {
  const double row = project(sampling_.slice_center_mm)[1];
  pose_.center = pose_.center + (row - std::floor(row + 0.25)) * pose_.row_step;
}

/// The arguments are the homography to the real panel.
PixelAverage VirtualDetector::pixel_average(Vec3 per_column, Vec3 per_row, Vec3 first) const {
  const bool is_transposed = panel_.is_transposed(axes_);
  const int along = is_transposed ? 1 : 0, across = 1 - along;
  const double width = sampling_.binned_columns();
  const Vec3 row_step = step_in_pixels(panel_, pose_.row_step);
  const double height = sampling_.slice_height / sampling_.row_pitch * std::abs(row_step[across]);
  const auto along_lines = [&](Vec3 step) { return Vec3{step[along], 0, step.z}; };
  const auto shadow_of_long_side = [&](Vec3 ray) {
    return static_cast<float>(dot(sampling_.long_side, ray) / depth_of(pose_.center));
  };
  // At right angles to a ray, in the orbit's plane.
  const auto sideways = [&](Vec3 ray) { return cross(ray, axes_.up); };
  return {.is_used = true,
          .is_transposed = is_transposed,
          .is_whole = sampling_.long_side == Vec3{} &&
                      is_whole(along_lines(per_column), along_lines(per_row),
                               along_lines(first) - Vec3{(width - 1) / 2, 0, 0}, std::max(columns_, rows_)) &&
                      std::abs(per_row[along]) < 0.5,
          .height = static_cast<float>(std::max(height, 1.0)),
          .width = static_cast<float>(width),
          .shear = static_cast<float>(row_step[along] / row_step[across]),
          .long_side = shadow_of_long_side(sideways(first_ray())),
          .long_side_per_column = shadow_of_long_side(sideways(pose_.column_step))};
}

Rectification VirtualDetector::rectification() const {
  const Pose& real = panel_.pose;
  const auto on_panel = [&](Vec3 ray) {
    return coordinates(ray, real.column_step, real.row_step,
                       real.pixel(0, 0, panel_.columns, panel_.rows) - real.source);
  };
  const Vec3 per_column = on_panel(pose_.column_step), per_row = on_panel(pose_.row_step),
             first = on_panel(first_ray());
  const auto edge = [&](Vec3 upper, Vec3 lower) {
    const auto [upper_column, upper_row] = project(upper);
    const auto [lower_column, lower_row] = project(lower);
    const double slope =
        panel_.rows > 1 && panel_.columns > 1 ? (lower_column - upper_column) / (lower_row - upper_row) : 0;
    return std::pair<float, float>(upper_column - slope * upper_row, slope);
  };
  Rectification result{component(0, per_column, per_row, first), component(1, per_column, per_row, first),
                       component(2, per_column, per_row, first)};
  if (sampling_.averages_pixels()) {
    result.average = pixel_average(per_column, per_row, first);
  } else {
    result.aligned = is_whole(per_column, per_row, first, std::max(columns_, rows_));
  }
  const auto corners = panel_.corners(axes_);
  std::tie(result.left, result.left_slope) = edge(corners[0], corners[2]);
  std::tie(result.right, result.right_slope) = edge(corners[1], corners[3]);
  return result;
}

Span VirtualDetector::panel_rows() const {
  constexpr double kCubicReach = 3;
  const double rows_a_step = std::abs(step_in_pixels(panel_, pose_.row_step).y);
  const double reach = kCubicReach + sampling_.slice_height / sampling_.row_pitch * rows_a_step / 2;
  std::array<double, 4> rows{};
  for (int corner = 0; corner < 4; ++corner) {
    const Vec3 point = pose_.pixel((corner & 1) * (columns_ - 1), (corner >> 1) * (rows_ - 1), columns_, rows_);
    rows[corner] = panel_.pose.project(point, panel_.columns, panel_.rows)[1];
  }
  const auto on_panel = [&](double row) { return static_cast<int>(std::clamp(row, 0.0, panel_.rows - 1.0)); };
  return {on_panel(std::ranges::min(rows) - reach), on_panel(std::ranges::max(rows) + reach)};
}

VoxelProjection VirtualDetector::projection_of(const Grid& grid) const {
  const auto homogeneous = [&](Vec3 ray) {
    return depth_of(pose_.center) / depth_of(orbit_.center) *
           coordinates(ray, pose_.column_step, pose_.row_step, first_ray());
  };
  const Vec3 per_i = homogeneous(grid.step[0]), per_j = homogeneous(grid.step[1]);
  const Vec3 first = homogeneous(grid.origin - pose_.source);
  return {component(0, per_i, per_j, first), component(1, per_i, per_j, first), component(2, per_i, per_j, first),
          static_cast<float>(homogeneous(grid.step[2]).y)};
}

// FDK for any detector plane that contains the tangent: a voxel gets the sum over views of
//   path length * (detector's depth / voxel's depth)^2 * ramp[redundancy * line integral / ray length].
// Everything in that which is the same for all pixels and voxels of a view goes into `scale`.
RayWeights VirtualDetector::weights(double share_deg) const {
  const double distance = depth_of(pose_.center), path = norm(orbit_.from_axis(pose_.source)) * radians(share_deg);
  const Vec3 per_column = axes_.components(pose_.column_step) / distance;
  const Vec3 per_row = axes_.components(pose_.row_step) / distance, first = axes_.components(first_ray()) / distance;
  return {
      .tangent = component(0, per_column, per_row, first),
      .inward = component(1, per_column, per_row, first),
      .up = component(2, per_column, per_row, first),
      .scale = static_cast<float>(path * distance / std::pow(depth_of(orbit_.center), 2) / norm(pose_.column_step)),
  };
}

}  // namespace conestream
