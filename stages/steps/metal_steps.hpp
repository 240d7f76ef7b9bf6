#pragma once

#include <cmath>

#include "stages/steps/elements.hpp"

/// Refinement's steps around metal. Most work on a box that holds all of it.
namespace conestream {

/// For each column of voxels, the first and the last slice above a level. Without any, the first is the greater.
struct FindSlicesAbove {
  Elements volume, slices;
  float level = 0;

  Index3 extent() const { return {volume.size[0], volume.size[1], 1}; }
  CONESTREAM_HD void operator()(int i, int j, int) const {
    int first = volume.size[2], last = -1;
    for (int k = 0; k < volume.size[2]; ++k) {
      if (!(volume(i, j, k) > level)) continue;
      first = k < first ? k : first;
      last = k;
    }
    slices(i, j, 0) = static_cast<float>(first);
    slices(i, j, 1) = static_cast<float>(last);
  }
};

/// The largest value within an ellipsoid about each voxel.
struct Dilate {
  Elements from, to;
  float reach[3] = {};  ///< In voxels.

  Index3 extent() const { return to.size; }
  CONESTREAM_HD void operator()(int i, int j, int k) const {
    const int across = static_cast<int>(reach[0]), along = static_cast<int>(reach[1]), up = static_cast<int>(reach[2]);
    float most = from(i, j, k);
    for (int z = -up; z <= up; ++z) {
      for (int y = -along; y <= along; ++y) {
        for (int x = -across; x <= across; ++x) {
          const float a = x / reach[0], b = y / reach[1], c = z / reach[2];
          if (a * a + b * b + c * c <= 1) most = greater(most, from.nearest(i + x, j + y, k + z));
        }
      }
    }
    to(i, j, k) = most;
  }
};

/// A voxel is metal or it is not, unless a surface runs through it. So values are pushed away from half of the peak
/// beside them. That gathers the halo which starved rays leave along a screw.
///
/// The mask gets the voxels that are left with some metal.
struct SharpenMetal {
  Elements values, peaks, mask;
  float tissue = 0, least_peak = 0;
  float solid = 0;  ///< What the lightest metal reads. Above that nothing is pushed.
  float push = 1;

  Index3 extent() const { return mask.size; }
  CONESTREAM_HD void operator()(int i, int j, int k) const {
    constexpr float kLeastFill = 0.1F;
    const float peak = peaks(i, j, k), range = lesser(peak, solid) - tissue;
    const float fill = (values(i, j, k) - tissue) / range,
                pushed = lesser(0.5F + (fill - 0.5F) * push, greater(fill, 1));
    const bool is_metal = peak > least_peak && pushed > kLeastFill;
    mask(i, j, k) = is_metal ? 1 : 0;
    if (is_metal) values(i, j, k) = tissue + pushed * range;
  }
};

/// With `values` absent, it gives 1 outside the mask.
struct KeepUnmasked {
  Elements values, mask, kept;

  Index3 extent() const { return kept.size; }
  CONESTREAM_HD void operator()(int i, int j, int k) const {
    kept(i, j, k) = (values.exists() ? values(i, j, k) : 1) * (1 - mask(i, j, k));
  }
};

/// Parts each masked voxel into the tissue that surrounds the metal, and what the metal has beyond that.
struct SplitMetal {
  Elements volume, mask;
  Elements tissue;  ///< The blur of the unmasked voxels, and then their mean.
  Elements excess;  ///< The blur of where they are, and then what the metal has.
  float usual_tissue = 0;

  Index3 extent() const { return mask.size; }
  CONESTREAM_HD void operator()(int i, int j, int k) const {
    constexpr float kFar = 1e-3F;
    const float around = (tissue(i, j, k) + kFar * usual_tissue) / (excess(i, j, k) + kFar);
    tissue(i, j, k) = around;
    excess(i, j, k) = mask(i, j, k) * (volume(i, j, k) - around);
  }
};

/// What a ray does not count for, it takes from its neighbours along the source's path. The ramp filter would turn the
/// gap that a weight alone leaves into a streak.
struct BridgeResiduals {
  Elements residuals, weights, bridged;
  int axis = 0, reach = 0;

  Index3 extent() const { return residuals.size; }
  CONESTREAM_HD void operator()(int column, int row, int view) const {
    constexpr float kNearlyWhole = 0.9F;
    const float own = weights(column, row, view);
    float result = own * residuals(column, row, view);
    if (own < kNearlyWhole) {
      float sum = 0, total = 1e-12F;
      for (int away = -reach; away <= reach; ++away) {
        const int x = axis == 0 ? column + away : column, y = axis == 0 ? row : row + away;
        const float weight = weights.nearest(x, y, view), square = weight * weight;
        const float share = square * square / (4 + static_cast<float>(away * away));
        sum += share * residuals.nearest(x, y, view);
        total += share;
      }
      result += (1 - own / kNearlyWhole) * sum / total;
    }
    bridged(column, row, view) = result;
  }
};

/// Writes a box's masked voxels into the whole volume.
struct PasteMasked {
  Elements box, mask, whole;
  Index3 first{};

  Index3 extent() const { return box.size; }
  CONESTREAM_HD void operator()(int i, int j, int k) const {
    if (mask(i, j, k) > 0) whole(first[0] + i, first[1] + j, first[2] + k) = box(i, j, k);
  }
};

/// Adds the metal's hardness to the whole volume's. The peak beside a voxel says which metal it is part of.
struct AddMetalHardness {
  Elements excess, peaks, whole;
  Index3 first{};
  float titanium = 0, steel = 0;              ///< Their attenuations.
  float titanium_slope = 0, steel_slope = 0;  ///< Their hardness for each unit of attenuation above tissue.

  Index3 extent() const { return excess.size; }
  CONESTREAM_HD void operator()(int i, int j, int k) const {
    const float share = unit_clamped((peaks(i, j, k) - titanium) / (steel - titanium));
    whole(first[0] + i, first[1] + j, first[2] + k) += excess(i, j, k) * mix(titanium_slope, steel_slope, share);
  }
};

/// How metal's edges and thickness affect the rays through it.
struct MetalRays {
  Elements paths;             ///< The metal's line integrals. They are absent if there is no metal.
  float hardening_error = 0;  ///< As a share of them.

  struct Effect {
    float attenuation = 0;
    float variance = 0;     ///< Of what the model gets wrong.
    float per_scatter = 0;  ///< A further error, for each unit of scatter over primary.
  };

  CONESTREAM_HD Effect at(int column, int row, int view) const {
    constexpr float kEdgeError = 0.035F, kScatterError = 0.04F;
    const float path = paths(column, row, view);
    const float across = fabsf(paths.nearest(column + 1, row, view) - paths.nearest(column - 1, row, view)) / 2;
    const float down = fabsf(paths.nearest(column, row + 1, view) - paths.nearest(column, row - 1, view)) / 2;
    // Voxels cannot follow a surface, and neither the hardening nor the scatter behind metal is known exactly.
    const float of_edge = kEdgeError * kEdgeError * (across * across + down * down);
    const float of_path = hardening_error * path;
    return {path - leak(across) - leak(down), of_edge + of_path * of_path, kScatterError * lesser(fabsf(path), 1)};
  }

  /// A pixel averages the signal, not its logarithm. So one that an edge crosses reads less than its mean line
  /// integral.
  CONESTREAM_HD static float leak(float step) {
    constexpr float kHalfStep = 0.6F;  // More than a half, since projection has blurred the edge.
    const float half = kHalfStep * step;
    return half * half / (6 + 1.2F * half);  // Nearly log(sinh(half) / half).
  }
};

}  // namespace conestream
