#pragma once

#include <cmath>

#include "core/support/host_device.hpp"

namespace conestream {

/// A linear function of a voxel's indices.
struct VoxelFunction {
  float x = 0, y = 0, z = 0, constant = 0;

  CONESTREAM_HD float operator()(float i, float j, float k) const { return x * i + y * j + z * k + constant; }

  /// The most that it changes within these distances of a voxel.
  CONESTREAM_HD float reach(float i, float j, float k) const { return fabsf(x) * i + fabsf(y) * j + fabsf(z) * k; }
};

/// The points that the panel sees from every side: a cylinder about the orbit's axis, with a cone at each end.
/// Lengths are in units of the orbit's radius.
struct FieldOfView {
  VoxelFunction across, along, height;  ///< A voxel's place about the orbit's centre.
  float radius = 0;
  float top_slope = 0, bottom_slope = 0;  ///< Of the rays to the panel's upper and lower edges.
  float top_fall = 0, bottom_rise = 0;    ///< How the ends close in, away from the axis.

  /// With margins, whether any point that near to the voxel may be inside.
  CONESTREAM_HD bool contains(float i, float j, float k, float radial_margin = 0, float axial_margin = 0) const {
    const float x = across(i, j, k), y = along(i, j, k), z = height(i, j, k);
    const float r = sqrtf(x * x + y * y) - radial_margin;
    return r <= radius && z - axial_margin <= top_slope - top_fall * r &&
           z + axial_margin >= bottom_slope + bottom_rise * r;
  }

  /// Whether the box of voxels with this first corner and size may reach inside.
  CONESTREAM_HD bool touches(int i, int j, int k, int width, int length, int depth) const {
    const float x = (width - 1) / 2.0F, y = (length - 1) / 2.0F, z = (depth - 1) / 2.0F;
    const float a = across.reach(x, y, z), b = along.reach(x, y, z);
    return contains(i + x, j + y, k + z, sqrtf(a * a + b * b), height.reach(x, y, z));
  }
};

/// What turns a sum of backprojections into the finished voxel.
struct Finishing {
  FieldOfView field;
  bool masked = true;
  float scale = 1, air = 0;

  CONESTREAM_HD float operator()(float sum, int i, int j, int k) const {
    return masked && !field.contains(i, j, k) ? air : sum * scale + air;
  }

  /// Whether a box of voxels needs backprojecting at all.
  CONESTREAM_HD bool keeps(int i, int j, int k, int width, int length, int depth) const {
    return !masked || field.touches(i, j, k, width, length, depth);
  }
};

}  // namespace conestream
