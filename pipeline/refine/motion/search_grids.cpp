#include "pipeline/refine/motion/search_grids.hpp"

#include <algorithm>

#include "pipeline/refine/arrays.hpp"

namespace conestream {
namespace {

Grid without_air(const Grid& grid, const std::vector<float>& values, float least) {
  constexpr int kMargin = 3;
  Index3 low = grid.size, high{};
  for (int k = 0; k < grid.size[2]; ++k) {
    for (int j = 0; j < grid.size[1]; ++j) {
      for (int i = 0; i < grid.size[0]; ++i) {
        if (values[grid.offset(i, j, k)] < least) continue;
        low = {std::min(low[0], i), std::min(low[1], j), std::min(low[2], k)};
        high = {std::max(high[0], i), std::max(high[1], j), std::max(high[2], k)};
      }
    }
  }
  if (low[0] > high[0]) return grid;
  Grid box = grid;
  for (int axis = 0; axis < 3; ++axis) {
    low[axis] = std::max(low[axis] - kMargin, 0);
    box.size[axis] = std::min(high[axis] + kMargin + 1, grid.size[axis]) - low[axis];
  }
  box.origin = grid.position(low[0], low[1], low[2]);
  return box;
}

}  // namespace

std::vector<Grid> search_grids(Operators& operators, const ScanShape& shape, const MeasuredViews& finest,
                               const WholeBody& body) {
  constexpr float kAir = 0.1F;  // Of the tissue's value.
  constexpr std::size_t kMostVoxels = 40'000'000;
  // A third grid would cost as much as many passes at full resolution, unless the pixels are finer by far.
  constexpr double kLeastPixelsAVoxel[] = {1, 1.6};
  const double pixel_mm = std::max(shape.column_mm * shape.columns / finest.integrals.columns,
                                   shape.row_mm * shape.rows / finest.integrals.rows);
  std::vector<Grid> grids{without_air(body.volume.grid, downloaded(operators, body.volume), kAir * body.tissue)};
  for (const double least_pixels : kLeastPixelsAVoxel) {
    const Grid last = grids.back();
    const Vec3 voxel = last.voxel_mm() / 2;
    if (std::min(voxel.x, voxel.z) < least_pixels * pixel_mm || 8 * last.voxel_count() > kMostVoxels) break;
    grids.push_back(Grid::centered({2 * last.size[0], 2 * last.size[1], 2 * last.size[2]}, voxel, last.center()));
  }
  return grids;
}

}  // namespace conestream
