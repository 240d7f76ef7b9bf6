#pragma once

#include <algorithm>
#include <climits>

#include "stages/regions/runs.hpp"

namespace conestream {

/// What a region's statistics are made from. Parts are summed on their own and then merged.
struct RegionSums {
  std::uint64_t count = 0;
  std::array<std::uint64_t, 3> indices{};
  Box bounds{{INT_MAX, INT_MAX, INT_MAX}, {-1, -1, -1}};
  /// Of the differences from a value in the region, so that the variance loses no digits to a large mean.
  double differences = 0, squares = 0;

  /// Counts the voxels of a word that is not zero. `voxel` is that of its lowest bit.
  CONESTREAM_HD void add_word(Word bits, Index3 voxel) {
    const std::uint64_t voxels = count_bits(bits);
    count += voxels;
    for (int axis = 0; axis < 3; ++axis) indices[axis] += voxels * voxel[axis];
    // Each mask picks the bits whose position has one binary digit set.
    indices[0] += count_bits(bits & 0xAAAAAAAAAAAAAAAA) + 2 * count_bits(bits & 0xCCCCCCCCCCCCCCCC) +
                  4 * count_bits(bits & 0xF0F0F0F0F0F0F0F0) + 8 * count_bits(bits & 0xFF00FF00FF00FF00) +
                  16 * count_bits(bits & 0xFFFF0000FFFF0000) + 32 * count_bits(bits & 0xFFFFFFFF00000000);
    cover({{voxel[0] + lowest_position(bits), voxel[1], voxel[2]},
           {voxel[0] + highest_position(bits), voxel[1], voxel[2]}});
  }

  CONESTREAM_HD void add_difference(double difference) {
    differences += difference;
    squares += difference * difference;
  }

  CONESTREAM_HD void merge(const RegionSums& other) {
    count += other.count;
    for (int axis = 0; axis < 3; ++axis) indices[axis] += other.indices[axis];
    cover(other.bounds);
    differences += other.differences;
    squares += other.squares;
  }

  CONESTREAM_HD void cover(const Box& box) {
    for (int axis = 0; axis < 3; ++axis) {
      bounds.first[axis] = std::min(bounds.first[axis], box.first[axis]);
      bounds.last[axis] = std::max(bounds.last[axis], box.last[axis]);
    }
  }
};

}  // namespace conestream
