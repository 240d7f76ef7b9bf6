#include "transport/igtl/coarser_volume.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <cmath>
#include <vector>

namespace conestream {
namespace {

/// A volume may be thinner than a cube.
std::array<int, 3> cube_of(const Grid& fine, int factor) {
  return {std::min(factor, fine.size[0]), std::min(factor, fine.size[1]), std::min(factor, fine.size[2])};
}

Grid coarser_grid(const Grid& fine, int factor) {
  const std::array<int, 3> cube = cube_of(fine, factor);
  Grid grid{.origin = fine.position((cube[0] - 1) / 2.0, (cube[1] - 1) / 2.0, (cube[2] - 1) / 2.0)};
  for (int axis = 0; axis < 3; ++axis) {
    grid.size[axis] = fine.size[axis] / cube[axis];
    grid.step[axis] = cube[axis] * fine.step[axis];
  }
  return grid;
}

template <class T>
void average_slice(const Volume& fine, std::array<int, 3> cube, const Volume& coarse, int coarse_k) {
  const int columns = coarse.grid.size[0], rows = coarse.grid.size[1];
  std::vector<double> sums(static_cast<std::size_t>(columns) * rows);
  for (int k = coarse_k * cube[2]; k < (coarse_k + 1) * cube[2]; ++k) {
    for (int j = 0; j < rows * cube[1]; ++j) {
      const T* row = &fine.voxels<T>()[fine.grid.offset(0, j, k)];
      double* row_of_sums = &sums[coarse.grid.offset(0, j / cube[1], 0)];
      for (int i = 0; i < columns * cube[0]; ++i) row_of_sums[i / cube[0]] += row[i];
    }
  }
  std::ranges::transform(sums, &coarse.voxels<T>()[coarse.grid.offset(0, 0, coarse_k)], [&](double sum) {
    const double mean = sum / (cube[0] * cube[1] * cube[2]);
    return static_cast<T>(std::is_integral_v<T> ? std::round(mean) : mean);
  });
}

}  // namespace

int coarsening_to_fit(const Volume& volume, std::size_t most_bytes) {
  int factor = 1;
  while (coarser_grid(volume.grid, factor).voxel_count() * size_of(volume.type) > most_bytes) ++factor;
  return factor;
}

Volume coarser(const Volume& volume, int factor) {
  if (factor == 1) return volume;
  Volume coarse = Volume::zeros(coarser_grid(volume.grid, factor), volume.type);
  visit_pixel_type(volume.type, [&]<class T>(T) {
    tbb::parallel_for(0, coarse.grid.size[2],
                      [&](int k) { average_slice<T>(volume, cube_of(volume.grid, factor), coarse, k); });
  });
  return coarse;
}

}  // namespace conestream
