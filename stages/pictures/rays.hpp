#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "core/geometry/camera.hpp"
#include "core/mask.hpp"
#include "stages/pictures/float3.hpp"

namespace conestream {

struct SightLine {
  Float3 start{};
  int samples = 0;
  bool is_cut = false;  ///< Whether it begins on the clipping plane.
  float entry = 0;      ///< Where it begins, in steps from its first sample: from -1 to 0.
};

/// A camera's parallel rays, in a grid's indices. They are sampled on the planes of voxels that they cross fastest.
struct Rays {
  int main_axis = 0;
  Float3 step{};                                 ///< Away from the camera, to the next plane.
  Float3 corner{}, column_step{}, row_step{};    ///< Where rays cross the plane of index 0.
  std::array<Float3, 3> right_up_and_forward{};  ///< A millimetre along each of the camera's directions.
  Float3 depth_mm{};                             ///< How far from the camera a step along each index leads.
  /// The clipping plane keeps a place if its dot product with `clip_normal` is at most `clip_limit`.
  Float3 clip_normal{};
  float clip_limit = 0;

  Rays(const Camera& camera, const Grid& grid);

  /// The samples of a pixel's ray that are in the box, and not clipped.
  CONESTREAM_HD SightLine through(int column, int row, const Box& box) const {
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
    const float room = clip_limit - dot(clip_normal, origin), approach = dot(clip_normal, step);
    if (approach == 0 && room < 0) return {};
    if (approach > 0) leave = std::min(leave, room / approach);
    const bool is_cut = approach < 0 && room / approach > enter;
    if (is_cut) enter = room / approach;
    if (enter > leave) return {};
    const float first = std::ceil(enter);
    return {moved(origin, first, step), static_cast<int>(std::floor(leave) - first) + 1, is_cut, enter - first};
  }

  CONESTREAM_HD Float3 point(const SightLine& ray, float sample) const { return moved(ray.start, sample, step); }

  CONESTREAM_HD float step_mm() const { return dot(step, depth_mm); }

  /// From 0 at the box's nearest corner to 1 at its farthest.
  CONESTREAM_HD float depth(Float3 point, const Box& box) const {
    float behind_center = 0, span = 0;
    for (int axis = 0; axis < 3; ++axis) {
      behind_center += depth_mm[axis] * (point[axis] - 0.5F * (box.first[axis] + box.last[axis]));
      span += std::abs(depth_mm[axis]) * box.size(axis);
    }
    return std::min(std::max(0.5F + behind_center / span, 0.0F), 1.0F);
  }

  /// The unit normal, on the camera's side, of a surface that has this gradient by voxel index. Its parts are to the
  /// right, up and forward.
  CONESTREAM_HD Float3 normal_in_view(Float3 gradient) const {
    const auto& [right, up, forward] = right_up_and_forward;
    const Float3 seen{dot(gradient, right), dot(gradient, up), dot(gradient, forward)};
    const float length = std::sqrt(dot(seen, seen));
    return length > 0 ? moved({}, (seen[2] > 0 ? -1 : 1) / length, seen) : Float3{0, 0, -1};
  }
};

}  // namespace conestream
