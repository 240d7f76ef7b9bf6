#pragma once

#include <limits>

#include "stages/pictures/fields.hpp"
#include "stages/pictures/rays.hpp"

namespace conestream {

/// Samples each plane of voxels once, between the four nearest, so that no bright voxel is stepped over.
struct MaximumIntensity {
  ValueField field;
  Rays rays;

  CONESTREAM_HD float operator()(int column, int row) const {
    const SightLine ray = rays.through(column, row, field.box);
    const Across u = across((rays.main_axis + 1) % 3, ray), v = across((rays.main_axis + 2) % 3, ray);
    const Across plane = across(rays.main_axis, ray);
    constexpr float kNothing = -std::numeric_limits<float>::infinity();
    float highest = kNothing;
    for (int n = 0; n < ray.samples; ++n) {
      const float sample = field.value(bilinear(field.voxels.data + plane.at(n).offset, u.at(n), v.at(n)));
      highest = sample > highest ? sample : highest;  // Passes over NaN.
    }
    return highest == kNothing ? std::numeric_limits<float>::quiet_NaN() : highest;
  }

 private:
  /// A ray's progress along one axis.
  struct Across {
    float start, step;
    int last;
    std::size_t stride;

    CONESTREAM_HD VoxelPair at(int sample) const { return VoxelPair::at(start + sample * step, last, stride); }
  };

  /// Fixed indices keep the arrays in a GPU's registers.
  CONESTREAM_HD Across across(int axis, const SightLine& ray) const {
    if (axis == 0) return {ray.start[0], rays.step[0], field.box.last[0], 1};
    if (axis == 1) return {ray.start[1], rays.step[1], field.box.last[1], field.voxels.row_step};
    return {ray.start[2], rays.step[2], field.box.last[2], field.voxels.slice_step};
  }
};

}  // namespace conestream
