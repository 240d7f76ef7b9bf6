#pragma once

#include "stages/physics/hardening.hpp"
#include "stages/steps/elements.hpp"

/// Refinement's steps on the volume at full resolution.
namespace conestream {

/// Adds the FDK of a volume's residuals to it.
///
/// A voxel that gets more bone also gets harder, and then predicts more than was added. With a soft beam the passes
/// would overshoot and swing, so above water the change is scaled down by just that much.
struct AddDetail {
  Elements volume;
  Elements change;  ///< It gets the sum.
  float step = 1;
  float water = 0, bone_gain = 1;

  Index3 extent() const { return volume.size; }
  CONESTREAM_HD void operator()(int i, int j, int k) const {
    const float before = volume(i, j, k) - water;
    const float after = (before > 0 ? before * bone_gain : before) + step * change(i, j, k);
    change(i, j, k) = water + (after > 0 ? after / bone_gain : after);
  }
};

/// Copies each column's first and last slice in the field to the next one out. The outermost rays pass between the two,
/// but FDK fills only the inner one, which would then have to make up for both.
struct RepeatEndSlices {
  Elements volume;
  Elements slices;  ///< The first and the last in the field, by those two and a column.

  Index3 extent() const { return {volume.size[0], volume.size[1], 1}; }
  CONESTREAM_HD void operator()(int i, int j, int) const {
    const int first = static_cast<int>(slices(0, i, j)), last = static_cast<int>(slices(1, i, j));
    if (last < first) return;
    if (first > 0) volume(i, j, first - 1) = volume(i, j, first);
    if (last + 1 < volume.size[2]) volume(i, j, last + 1) = volume(i, j, last);
  }
};

/// One Jacobi step towards the volume that is near `noisy`, and whose neighbours differ little unless `guide` shows an
/// edge between them.
struct SmoothAlongEdges {
  Elements noisy, guide, from, to;
  float pull[3] = {};      ///< Of a neighbour along each axis, where `noisy` has 1.
  float per_edge[3] = {};  ///< 1 over the step in `guide` that halves it.

  Index3 extent() const { return to.size; }
  CONESTREAM_HD void operator()(int i, int j, int k) const {
    const float *const guides = &guide(i, j, k), *const values = &from(i, j, k);
    float sum = noisy(i, j, k), weights = 1;
    const auto add = [&](int axis, std::ptrdiff_t offset) {
      const float step = (guides[offset] - guides[0]) * per_edge[axis], weight = pull[axis] / (1 + step * step);
      sum += weight * values[offset];
      weights += weight;
    };
    const std::ptrdiff_t row = to.size[0], slice = row * to.size[1];
    add(0, i > 0 ? -1 : 0);
    add(0, i + 1 < to.size[0] ? 1 : 0);
    add(1, j > 0 ? -row : 0);
    add(1, j + 1 < to.size[1] ? row : 0);
    add(2, k > 0 ? -slice : 0);
    add(2, k + 1 < to.size[2] ? slice : 0);
    to(i, j, k) = sum / weights;
  }
};

/// Takes the refined voxels to the user's grid and unit, and masks them.
struct FinishVoxels {
  Elements refined;
  Index3 first{};     ///< Where `refined` starts in `finished`.
  Elements slices;    ///< The first and the last that the mask keeps, by those two and a column. It may be absent.
  Elements finished;  ///< Beyond `refined`, it holds the attenuation already.
  float scale = 1, air = 0;

  Index3 extent() const { return finished.size; }
  CONESTREAM_HD void operator()(int i, int j, int k) const {
    const int x = i - first[0], y = j - first[1], z = k - first[2];
    const bool is_refined =
        x >= 0 && y >= 0 && z >= 0 && x < refined.size[0] && y < refined.size[1] && z < refined.size[2];
    const bool is_kept = !slices.exists() || (k >= slices(0, i, j) && k <= slices(1, i, j));
    finished(i, j, k) = is_kept ? (is_refined ? refined(x, y, z) : finished(i, j, k)) * scale + air : air;
  }
};

}  // namespace conestream
