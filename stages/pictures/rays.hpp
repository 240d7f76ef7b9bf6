#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "core/geometry/camera.hpp"
#include "core/mask.hpp"

namespace conestream {

/// A place or a step in voxel indices.
using Float3 = std::array<float, 3>;

CONESTREAM_HD float dot(Float3 a, Float3 b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }
CONESTREAM_HD Float3 moved(Float3 from, float steps, Float3 step) {
  return {from[0] + steps * step[0], from[1] + steps * step[1], from[2] + steps * step[2]};
}

struct Ray {
  Float3 start{};
  int samples = 0;
};

/// A camera's parallel rays, in a grid's indices. They are sampled on the planes of voxels that they cross fastest.
struct Rays {
  int main_axis = 0;
  Float3 step{};                                 ///< Away from the camera, to the next plane.
  Float3 corner{}, column_step{}, row_step{};    ///< Where rays cross the plane of index 0.
  std::array<Float3, 3> right_up_and_forward{};  ///< A millimetre along each of the camera's directions.
  Float3 depth_mm{};                             ///< How far from the camera a step along each index leads.

  Rays(const Camera& camera, const Grid& grid);

  /// The samples of a pixel's ray that are in the box.
  CONESTREAM_HD Ray through(int column, int row, const Box& box) const {
    const Float3 origin = moved(moved(corner, column, column_step), row, row_step);
    float enter = -1e9F, leave = 1e9F;
    for (int axis = 0; axis < 3; ++axis) {
      const float low = box.first[axis] - 0.5F - origin[axis], high = box.last[axis] + 0.5F - origin[axis];
      if (step[axis] == 0) {
        if (low > 0 || high <= 0) return {};
      } else {
        enter = std::max(enter, std::min(low / step[axis], high / step[axis]));
        leave = std::min(leave, std::max(low / step[axis], high / step[axis]));
      }
    }
    if (enter > leave) return {};
    const float first = std::ceil(enter);
    return {moved(origin, first, step), static_cast<int>(std::floor(leave) - first) + 1};
  }

  CONESTREAM_HD Float3 point(const Ray& ray, float sample) const { return moved(ray.start, sample, step); }

  /// From 0 at the box's nearest corner to 1 at its farthest.
  CONESTREAM_HD float depth(Float3 point, const Box& box) const {
    float behind_center = 0, span = 0;
    for (int axis = 0; axis < 3; ++axis) {
      behind_center += depth_mm[axis] * (point[axis] - 0.5F * (box.first[axis] + box.last[axis]));
      span += std::abs(depth_mm[axis]) * box.size(axis);
    }
    return std::min(std::max(0.5F + behind_center / span, 0.0F), 1.0F);
  }

  /// A gradient by voxel index, as one by millimetre to the right, up and forward.
  CONESTREAM_HD Float3 gradient_in_view(Float3 gradient) const {
    const auto& [right, up, forward] = right_up_and_forward;
    return {dot(gradient, right), dot(gradient, up), dot(gradient, forward)};
  }
};

}  // namespace conestream
