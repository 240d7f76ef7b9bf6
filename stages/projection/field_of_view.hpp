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

  /// The volume's columns are cut into this many cells each way.
  static constexpr int kCells = 16;

  int face_count = 0;
  Face faces[kMostFaces];
  float cells_per_i = 0, cells_per_j = 0;
  Span inner_slices[kCells][kCells];  ///< Where all of a cell's columns are inside. Most voxels need no more than this.

  /// Of the `wanted` slices, those in which a column of voxels is inside.
  CONESTREAM_HD Span slices_at(int i, int j, Span wanted) const {
    const Span inner = inner_slices[cell_at(j * cells_per_j)][cell_at(i * cells_per_i)];
    if (inner.contains(wanted.first) && inner.contains(wanted.last)) return wanted;
    const int coarse = face_count < kCoarseFaces ? face_count : kCoarseFaces;
    const Span rough = cut(wanted, i, j, 0, coarse);
    return rough.size() > 0 ? cut(rough, i, j, coarse, face_count) : rough;
  }

  /// What the faces from `first_face` up to `end_face` leave of a column's slices.
  CONESTREAM_HD Span cut(Span slices, float i, float j, int first_face, int end_face) const {
    float low = slices.first, high = slices.last;
    for (int index = first_face; index < end_face; ++index) {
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

  CONESTREAM_HD static int cell_at(float place) { return clamp_index(static_cast<int>(place), kCells); }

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

  /// Of the `wanted` slices of a column of voxels, those that the mask keeps. Call it once a column, not once a voxel.
  CONESTREAM_HD Span kept_slices(int i, int j, Span wanted = {0, FieldOfView::kFarSlice}) const {
    if (!masked) return wanted;
    const Span slices = field.slices_at(i, j, {wanted.first + first_slice, wanted.last + first_slice});
    return {slices.first - first_slice, slices.last - first_slice};
  }

  CONESTREAM_HD float operator()(float sum, bool is_kept) const { return is_kept ? sum * scale + air : air; }

  /// Whether a box of voxels needs backprojecting at all.
  CONESTREAM_HD bool keeps(int i, int j, int k, int width, int length, int depth) const {
    return !masked || field.touches(i, j, first_slice + k, width, length, depth);
  }
};

}  // namespace conestream
