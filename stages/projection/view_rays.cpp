#include "stages/projection/view_rays.hpp"

#include <algorithm>
#include <array>

namespace conestream {
namespace {

Float3 narrowed(Vec3 a) { return {static_cast<float>(a.x), static_cast<float>(a.y), static_cast<float>(a.z)}; }

/// The rays from one source to a pixel grid.
struct Bundle {
  Vec3 source, first, per_column, per_row;

  Vec3 ray(double column, double row) const { return first + column * per_column + row * per_row; }

  /// The column, the row and 1, each times the depth.
  Vec3 shadow_of(Vec3 point) const { return coordinates(point - source, per_column, per_row, first); }

  PixelVector from(Vec3 start) const { return {narrowed(start + first), narrowed(per_column), narrowed(per_row)}; }
};

/// One view in double precision, renumbered and scaled as ViewRays describes.
class ViewInGrid {
 public:
  int columns, rows;

  ViewInGrid(const ProjectionStack& stack, int view, const Grid& grid)
      : columns(stack.columns), rows(stack.rows), grid_(grid), view_(view), row_stride_(stack.columns) {
    Pose pose = stack.poses[view];
    const auto climb = [&](Vec3 step) { return normalized(in_voxels(step)).z; };
    if (std::abs(climb(pose.column_step)) > std::abs(climb(pose.row_step))) {
      std::swap(pose.column_step, pose.row_step);
      std::swap(columns, rows);
      std::swap(column_stride_, row_stride_);
    }
    if (climb(pose.row_step) > 0) {
      pose.row_step = -pose.row_step;
      first_pixel_ = (rows - 1) * row_stride_;
      row_stride_ = -row_stride_;
    }
    const Vec3 normal = normalized(cross(pose.column_step, pose.row_step));
    const double grid_depth_mm = std::max(std::abs(dot(grid.center() - pose.source, normal)), grid.voxel_mm().x);
    const double scale = grid_depth_mm / std::abs(dot(pose.center - pose.source, normal));
    mm_ = {pose.source, scale * (pose.pixel(0, 0, columns, rows) - pose.source), scale * pose.column_step,
           scale * pose.row_step};
    voxels_ = {grid.index_of(pose.source), in_voxels(mm_.first), in_voxels(mm_.per_column), in_voxels(mm_.per_row)};
  }

  ViewRays rays() const {
    const auto shadow_function = [&](int part) {
      const Vec3 source = voxels_.source;
      const auto of = [&](Vec3 point) { return static_cast<float>(voxels_.shadow_of(point)[part]); };
      return VoxelFunction{of(source + Vec3{1, 0, 0}), of(source + Vec3{0, 1, 0}), of(source + Vec3{0, 0, 1}), of({})};
    };
    const double voxels_per_ray = std::abs(dot(voxels_.first, cross(voxels_.per_column, voxels_.per_row)));
    return {.point = voxels_.from(voxels_.source),
            .direction = voxels_.from({}),
            .direction_mm = mm_.from({}),
            .column = shadow_function(0),
            .row = shadow_function(1),
            .depth = shadow_function(2),
            .rays_per_voxel = static_cast<float>(1 / voxels_per_ray),
            .view = view_,
            .first_pixel = first_pixel_,
            .column_stride = column_stride_,
            .row_stride = row_stride_};
  }

  bool is_upright() const {
    constexpr double kMostLeanVoxels = 1e-3, kLeastDepth = 0.1;
    const auto depths = over_corners(ViewGroup::kMargin, [](Vec3 shadow) { return shadow.z; });
    const double lean = rows * std::hypot(voxels_.per_row.x, voxels_.per_row.y);
    return lean < kMostLeanVoxels && depths.min > kLeastDepth && slices_a_plane() <= 1;
  }

  /// Widens the group's bounds to hold this upright view.
  void bound(ViewGroup& group) const {
    const auto shadow_rows = over_corners(1, [](Vec3 shadow) { return shadow.y / shadow.z; });
    const Span seen{static_cast<int>(std::clamp<double>(std::floor(shadow_rows.min), 0, rows - 1)),
                    static_cast<int>(std::clamp<double>(std::ceil(shadow_rows.max), 0, rows - 1))};
    Span& all = group.seen_rows;
    all = all.size() == 0 ? seen : Span{std::min(all.first, seen.first), std::max(all.last, seen.last)};
    const double farthest = over_corners(ViewGroup::kMargin, [](Vec3 shadow) { return shadow.z; }).max;
    group.most_slices_a_row = std::max(group.most_slices_a_row, -voxels_.per_row.z * farthest);
    group.most_slices_a_plane = std::max(group.most_slices_a_plane, slices_a_plane());
  }

 private:
  Vec3 in_voxels(Vec3 step) const { return coordinates(step, grid_.step[0], grid_.step[1], grid_.step[2]); }

  /// The least and the most of a function of the shadows of the grid's corners, moved out by `margin` at the sides.
  template <class Function>
  std::ranges::minmax_result<double> over_corners(int margin, const Function& function) const {
    std::array<double, 8> values{};
    for (int corner = 0; corner < 8; ++corner) {
      const auto side = [&](int axis, double beyond) {
        return (corner >> axis & 1) != 0 ? grid_.size[axis] - 1 + beyond : -beyond;
      };
      values[corner] = function(voxels_.shadow_of({side(0, margin), side(1, margin), side(2, 1)}));
    }
    return std::ranges::minmax(values);
  }

  /// The steepest climb of any ray. Along a row it peaks at an end, or where the ray runs along a diagonal of x and y.
  double slices_a_plane() const {
    const double last_column = columns - 1;
    const Vec3 step = voxels_.per_column;
    double most = 0;
    for (const int row : {0, rows - 1}) {
      const Vec3 first = voxels_.ray(0, row);
      const double on_diagonal = (first.y - first.x) / (step.x - step.y);
      const double on_other_diagonal = -(first.x + first.y) / (step.x + step.y);
      for (const double column : {0.0, last_column, on_diagonal, on_other_diagonal}) {
        const bool is_on_detector = column >= 0 && column <= last_column;
        if (!is_on_detector) continue;
        const Vec3 ray = voxels_.ray(column, row);
        most = std::max(most, std::abs(ray.z) / std::max(std::abs(ray.x), std::abs(ray.y)));
      }
    }
    return most;
  }

  const Grid& grid_;
  int view_, first_pixel_ = 0, column_stride_ = 1, row_stride_;
  Bundle mm_, voxels_;
};

}  // namespace

std::vector<ViewGroup> group_views(const ProjectionStack& stack, Views views, const Grid& grid) {
  std::vector<ViewGroup> groups;
  for (const int index : views) {
    const ViewInGrid view(stack, index, grid);
    const bool is_upright = view.is_upright();
    auto group = std::ranges::find_if(groups, [&](const ViewGroup& other) {
      return other.columns == view.columns && other.is_upright == is_upright;
    });
    if (group == groups.end()) group = groups.insert(group, {view.columns, view.rows, is_upright});
    group->views.push_back(view.rays());
    if (is_upright) view.bound(*group);
  }
  return groups;
}

}  // namespace conestream
