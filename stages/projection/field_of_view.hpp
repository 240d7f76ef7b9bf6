#pragma once

#include <cmath>

#include "core/support/host_device.hpp"
#include "stages/filter/interpolation.hpp"

namespace conestream {

/// The voxels that the scan measured. They form a convex body, which is given by its faces.
struct FieldOfView {
  static constexpr int kMostFaces = 256;
  static constexpr int kCoarseFaces = 32;  ///< The first ones alone make a slightly larger body of much the same shape.
  static constexpr int kFarSlice = 1 << 20;

  /// A linear function of a voxel's indices that is negative outside. `z` is 1 or -1, so that the rest of the function
  /// is a limit on the slice. A face that stands upright leans by an amount too small to matter.
  struct alignas(16) Face {
    float x = 0, y = 0, z = 0, constant = 0;
  };

  int face_count = 0;
  Face faces[kMostFaces];

  /// The slices in which a column of voxels is inside.
  CONESTREAM_HD Span slices_at(float i, float j) const {
    float low = -kFarSlice, high = kFarSlice;
    for (int index = 0; index < face_count; ++index) {
      const Face face = faces[index];
      const float room = face.x * i + (face.y * j + face.constant);
      if (face.z > 0) {
        low = -room > low ? -room : low;
      } else {
        high = room < high ? room : high;
      }
    }
    return low <= high ? Span{static_cast<int>(ceilf(low)), static_cast<int>(floorf(high))} : Span{};
  }

  /// Whether the box of voxels with this first corner and size may reach inside.
  CONESTREAM_HD bool touches(int i, int j, int k, int width, int length, int depth) const {
    const float x = width / 2.0F, y = length / 2.0F, z = depth / 2.0F;
    const float center[3] = {i + x - 0.5F, j + y - 0.5F, k + z - 0.5F};
    for (int index = 0; index < kCoarseFaces && index < face_count; ++index) {
      const Face face = faces[index];
      const float at_center = face.x * center[0] + face.y * center[1] + face.z * center[2] + face.constant;
      if (at_center + fabsf(face.x) * x + fabsf(face.y) * y + z < 0) return false;
    }
    return true;
  }
};

/// What turns a sum of backprojections into the finished voxel. Slices count from the slab's first.
struct Finishing {
  FieldOfView field;  ///< In the indices of the whole volume, so that rounding is the same however that is cut.
  bool masked = true;
  float scale = 1, air = 0;
  int first_slice = 0;

  /// The slices of a column of voxels that the mask keeps. It looks at every face, so call it once a column.
  CONESTREAM_HD Span kept_slices(int i, int j) const {
    if (!masked) return {0, FieldOfView::kFarSlice};
    const Span slices = field.slices_at(i, j);
    return {slices.first - first_slice, slices.last - first_slice};
  }

  CONESTREAM_HD float operator()(float sum, bool is_kept) const { return is_kept ? sum * scale + air : air; }

  /// Whether a box of voxels needs backprojecting at all.
  CONESTREAM_HD bool keeps(int i, int j, int k, int width, int length, int depth) const {
    return !masked || field.touches(i, j, first_slice + k, width, length, depth);
  }
};

}  // namespace conestream
