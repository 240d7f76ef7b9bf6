#pragma once

#include <cmath>
#include <cstddef>
#include <vector>

#include "stages/plan/view_plan.hpp"
#include "stages/projection/projection_stack.hpp"

/// A stack's views as a grid sees them. Lengths are in voxels unless they say mm, so no kernel knows of poses.
namespace conestream {

struct Float3 {
  float x = 0, y = 0, z = 0;
};

/// The points `point + t * direction`. The source is at t = -1, and the middle of the grid about level with t = 0.
/// Counting from there, not from the source, keeps a float's digits however far away the source is.
struct Ray {
  Float3 point, direction;
};

/// A vector that changes evenly over the detector.
struct PixelVector {
  Float3 first, per_column, per_row;

  CONESTREAM_HD Float3 at(float column, float row) const {
    return {first.x + column * per_column.x + row * per_row.x, first.y + column * per_column.y + row * per_row.y,
            first.z + column * per_column.z + row * per_row.z};
  }
};

/// A linear function of a voxel's indices.
struct VoxelFunction {
  float x = 0, y = 0, z = 0, constant = 0;

  CONESTREAM_HD float operator()(float i, float j, float k) const { return x * i + y * j + z * k + constant; }
};

/// One view. Its columns and rows are renumbered so that rows count down the grid's third axis, as nearly as they can.
struct ViewRays {
  PixelVector point, direction, direction_mm;
  /// From a voxel to (column, row, 1) times its depth, which is 1 + t.
  VoxelFunction column, row, depth;
  float rays_per_voxel = 0;  ///< At depth 1, for each unit of t.

  int view = 0;  ///< Its place in the stack.
  int first_pixel = 0, column_stride = 0, row_stride = 0;

  CONESTREAM_HD Ray ray(float at_column, float at_row) const {
    return {point.at(at_column, at_row), direction.at(at_column, at_row)};
  }

  /// The length of one unit of t.
  CONESTREAM_HD float length_mm(float at_column, float at_row) const {
    const Float3 ray = direction_mm.at(at_column, at_row);
    return sqrtf(ray.x * ray.x + ray.y * ray.y + ray.z * ray.z);
  }

  /// Projection's transpose gives a voxel this times the pixel under its shadow, over the square of its depth.
  CONESTREAM_HD float transpose_weight(float at_column, float at_row) const {
    return rays_per_voxel * length_mm(at_column, at_row);
  }

  /// Where a renumbered pixel lies in its view.
  CONESTREAM_HD int pixel(int at_column, int at_row) const {
    return first_pixel + at_column * column_stride + at_row * row_stride;
  }

  /// Only of an upright view.
  VoxelProjection upright_projection() const {
    return {
        {column.x, column.y, column.constant}, {row.x, row.y, row.constant}, {depth.x, depth.y, depth.constant}, row.z};
  }
};

/// Views that one launch of a kernel can take together.
struct ViewGroup {
  /// How far beyond the grid's sides the bounds below still hold, in voxels. Kernels work in blocks that overhang.
  static constexpr int kMargin = 20;

  int columns = 0, rows = 0;  ///< After renumbering.
  /// The detector's columns are parallel to the grid's third axis, the source is clear of the grid, and no ray is
  /// steeper than a voxel's diagonal. Circles, helices and moving isocentres are so, and take the fast kernels.
  bool is_upright = false;
  std::vector<ViewRays> views;

  // The rest is known only of upright views.
  Span seen_rows;                  ///< No other row's rays meet the grid.
  double most_slices_a_row = 0;    ///< The widest spacing of the rows' rays in the grid.
  double most_slices_a_plane = 0;  ///< The steepest climb of any row's ray.
};

/// Each group keeps the order of `views`.
std::vector<ViewGroup> group_views(const ProjectionStack& stack, Views views, const Grid& grid);

}  // namespace conestream
