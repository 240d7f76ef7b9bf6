#pragma once

#include <algorithm>
#include <limits>

#include "stages/pictures/fields.hpp"

/// A brick is a cube of voxels. Rays leap over those in which nothing is dense enough to be seen.
namespace conestream {

constexpr int kRayBrickSide = 8;

inline Index3 brick_counts(const Box& box) {
  return {box.last[0] / kRayBrickSide + 1, box.last[1] / kRayBrickSide + 1, box.last[2] / kRayBrickSide + 1};
}

/// The highest voxel that interpolation reads in each brick. The picture's rows run through one layer of bricks after
/// another, so its pixels are in the order of a volume's voxels.
struct BrickMaxima {
  Voxels<float> voxels;
  Box box;
  int rows_in_layer = 1;

  CONESTREAM_HD float operator()(int column, int row) const {
    const Index3 first{column * kRayBrickSide, row % rows_in_layer * kRayBrickSide,
                       row / rows_in_layer * kRayBrickSide};
    const auto last = [&](int axis) { return std::min(first[axis] + kRayBrickSide, box.last[axis]); };
    float highest = -std::numeric_limits<float>::infinity();
    for (int k = first[2]; k <= last(2); ++k) {
      for (int j = first[1]; j <= last(1); ++j) {
        const float* line = voxels.at({0, j, k});
        for (int i = first[0]; i <= last(0); ++i) highest = line[i] > highest ? line[i] : highest;
      }
    }
    return highest;
  }
};

struct Bricks {
  Voxels<float> maxima;

  /// How many samples from `place` on, `step` apart, are sure to be below `level`.
  CONESTREAM_HD int samples_below(float level, const ValueField& field, Float3 place, Float3 step) const {
    Index3 brick{};
    for (int axis = 0; axis < 3; ++axis) {
      brick[axis] = static_cast<int>(clamped(place[axis], 0, field.box.last[axis])) / kRayBrickSide;
    }
    if (field.value(*maxima.at(brick)) >= level) return 0;
    float to_face = kRayBrickSide;
    for (int axis = 0; axis < 3; ++axis) {
      const int face = (brick[axis] + (step[axis] > 0 ? 1 : 0)) * kRayBrickSide;
      if (step[axis] != 0) to_face = std::min(to_face, (face - place[axis]) / step[axis]);
    }
    return static_cast<int>(std::max(to_face, 0.0F)) + 1;
  }
};

}  // namespace conestream
