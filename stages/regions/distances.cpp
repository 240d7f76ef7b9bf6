#include "stages/regions/distances.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>

namespace conestream {
namespace {

constexpr float kFar = 1e30F;

/// Lets each voxel look up to `reach` voxels each way along one axis. Squared distances add up axis by axis.
void spread_along(int axis, int reach, const Volume& from, const Volume& to) {
  const Grid& grid = from.grid;
  const double voxel_mm = grid.voxel_mm()[axis];
  tbb::parallel_for(0, grid.size[1] * grid.size[2], [&](int number) {
    const Index3 start{0, number % grid.size[1], number / grid.size[1]};
    float* row = &to.voxels<float>()[grid.offset(0, start[1], start[2])];
    std::fill_n(row, grid.size[0], kFar);
    for (int step = -reach; step <= reach; ++step) {
      Index3 other = start;
      other[axis] += step;
      const int first = std::max(0, -other[0]), end = grid.size[0] - std::max(0, other[0]);
      if (!Box::around(grid).contains({0, other[1], other[2]})) continue;
      const float* source = &from.voxels<float>()[grid.offset(0, other[1], other[2])];
      const auto square = static_cast<float>(step * voxel_mm * step * voxel_mm);
      for (int i = first; i < end; ++i) row[i] = std::min(row[i], source[i + other[0]] + square);
    }
  });
}

}  // namespace

Volume squared_distances(const Mask& mask, const Box& box, double reach_mm) {
  const Grid grid{{box.size(0), box.size(1), box.size(2)},
                  mask.grid.position(box.first[0], box.first[1], box.first[2]),
                  mask.grid.step};
  Volume done = Volume::zeros(grid, PixelType::float32), next = Volume::zeros(grid, PixelType::float32);
  tbb::parallel_for(0, grid.size[2], [&](int k) {
    float* distance = &done.voxels<float>()[grid.offset(0, 0, k)];
    for (int j = box.first[1]; j <= box.last[1]; ++j) {
      for (int i = box.first[0]; i <= box.last[0]; ++i) {
        *distance++ = mask.layout.is_set(mask.words(), {i, j, box.first[2] + k}) ? 0 : kFar;
      }
    }
  });
  for (int axis = 0; axis < 3; ++axis) {
    spread_along(axis, static_cast<int>(reach_mm / grid.voxel_mm()[axis]), done, next);
    std::swap(done, next);
  }
  return done;
}

}  // namespace conestream
