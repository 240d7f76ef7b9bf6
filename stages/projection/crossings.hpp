#pragma once

#include <array>
#include <cmath>

#include "stages/projection/view_rays.hpp"

namespace conestream {

/// A number that changes evenly from one plane of voxels to the next.
struct PlaneFunction {
  float first = 0, step = 0;

  CONESTREAM_HD float operator()(float plane) const { return first + plane * step; }
};

/// Joseph's method: a ray crosses the planes of voxels that lie across the axis along which it runs fastest. Its
/// integral is the sum of the bilinear values at the crossings, times its length between two planes.
struct Crossings {
  int axis = 0;
  PlaneFunction t;
  PlaneFunction across;  ///< The place along y if `axis` is x, and else along x.
  PlaneFunction up;      ///< The place along y if `axis` is z, and else along z.

  /// The faster of x and y.
  CONESTREAM_HD static int level_axis(const Ray& ray) {
    return fabsf(ray.direction.y) > fabsf(ray.direction.x) ? 1 : 0;
  }

  CONESTREAM_HD static int fastest_axis(const Ray& ray) {
    const Float3 direction = ray.direction;
    return fabsf(direction.z) > fmaxf(fabsf(direction.x), fabsf(direction.y)) ? 2 : level_axis(ray);
  }

  CONESTREAM_HD Crossings(const Ray& ray, int along) : axis(along) {
    const Float3 point = in_order(ray.point), direction = in_order(ray.direction);
    t = {-point.x / direction.x, 1 / direction.x};
    across = {point.y + t.first * direction.y, t.step * direction.y};
    up = {point.z + t.first * direction.z, t.step * direction.z};
  }

  /// Reorders what is given for x, y and z as: along the axis, across, and up.
  template <class Triple>
  CONESTREAM_HD Triple in_order(Triple given) const {
    const auto [x, y, z] = given;
    return {axis == 0 ? x : axis == 1 ? y : z, axis == 0 ? y : x, axis == 2 ? y : z};
  }

  /// The planes in front of the source where the ray may be within a voxel of the grid. `size` is in_order().
  CONESTREAM_HD Span planes(std::array<int, 3> size) const {
    Limits limits{0, size[0] - 1.0F};
    limits.keep(t, -1, INFINITY);
    limits.keep(across, -1, size[1]);
    limits.keep(up, -1, size[2]);
    return limits.low <= limits.high ? Span{static_cast<int>(ceilf(limits.low)), static_cast<int>(limits.high)}
                                     : Span{};
  }

 private:
  struct Limits {
    float low, high;

    CONESTREAM_HD void keep(PlaneFunction value, float least, float most) {
      // A step of zero gives infinities of the right signs.
      const float one = (least - value.first) / value.step, other = (most - value.first) / value.step;
      low = fmaxf(low, fminf(one, other));
      high = fminf(high, fmaxf(one, other));
    }
  };
};

/// The rays of an upright detector's column. They form a vertical sheet, which cuts each plane across x or y in a
/// vertical line. There, the rows have one place across, and heights that step evenly.
struct Sheet {
  Crossings top;  ///< Of the ray from which its rows count.
  float row_drop;

  CONESTREAM_HD Sheet(const ViewRays& view, int column, int first_row, int axis)
      : top(view.ray(column, first_row), axis), row_drop(view.direction.per_row.z) {}

  CONESTREAM_HD static int axis_of(const ViewRays& view, int column) {
    return Crossings::level_axis(view.ray(column, 0));
  }

  CONESTREAM_HD float depth(float plane) const { return 1 + top.t(plane); }
  CONESTREAM_HD float row_step(float plane) const { return row_drop * depth(plane); }
  CONESTREAM_HD float height(float plane, float row) const { return top.up(plane) + row * row_step(plane); }
};

}  // namespace conestream
