#pragma once

#include <algorithm>
#include <cmath>

#include "core/geometry/pose.hpp"
#include "simulator/shape.hpp"

namespace conestream::simulation {

/// Whole pixels from `first` up to but without `end`.
struct PixelRun {
  int first = 0, end = 0;

  bool empty() const { return end <= first; }

  PixelRun within(double least, double most) const {
    return {static_cast<int>(std::clamp<double>(std::ceil(least), first, end)),
            static_cast<int>(std::clamp<double>(std::floor(most) + 1, first, end))};
  }
};

/// One shape as one view sees it. Places on a ray run from 0 at the source to 1 at the pixel's centre.
class Shadow {
 public:
  Shadow(const Shape& shape, const Pose& pose, int columns, int rows);

  /// The columns outside of which the row's rays miss it.
  PixelRun reach(int row) const;

  /// Adds the attenuation times the share of each ray that lies inside.
  void add_to(int row, float* sums) const;

  /// Where the rays of `run` enter and leave, from the start of each array. A ray that misses leaves no later than it
  /// enters.
  void cross_with(int row, PixelRun run, float* entries, float* exits) const;

 private:
  Vec3 rounded_part(Vec3 a) const { return {a.x, a.y, is_cylinder_ ? 0 : a.z}; }
  void narrow_to_bounding_box();

  /// Calls `take(column, nearest, before, after)`. The ray is inside from `nearest + before` to `nearest + after`.
  template <class Take>
  void cross_ellipsoid(int row, PixelRun run, Take take) const;
  template <class Take>
  void cross_cylinder(int row, PixelRun run, Take take) const;

  bool is_cylinder_;
  float per_mm_;
  Vec3 source_, first_ray_, column_step_, row_step_;  ///< In the shape's unit coordinates.
  PixelRun columns_, rows_;
};

/// Turns the shares of a row's rays into millimetres.
void multiply_by_ray_lengths(const Pose& pose, int row, int columns, int rows, float* values);

}  // namespace conestream::simulation
