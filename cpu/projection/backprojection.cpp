#include "cpu/projection/backprojection.hpp"

#include <tbb/blocked_range3d.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <array>

// Highway compiles this file once for each instruction set, and picks one at run time.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/projection/backprojection.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/projection/lines_inl.hpp"

#ifndef CONESTREAM_CPU_TILE
#define CONESTREAM_CPU_TILE
namespace conestream::cpu {
namespace {

/// Columns of voxels whose sums stay in the first-level cache over a whole batch.
struct Tile {
  static constexpr int kWidth = 16, kLength = 4, kDepth = 128, kColumns = kWidth * kLength;

  int i, j, k, depth;
  alignas(64) float sums[kColumns][kDepth + kMostLanes] = {};  // The slack keeps columns off each other's cache sets.
};

}  // namespace
}  // namespace conestream::cpu
#endif

HWY_BEFORE_NAMESPACE();
namespace conestream::cpu::HWY_NAMESPACE {
namespace {

static_assert(kMostParts * kMostLanes < FilteredViews::kBorderRows);

void add_views(const FilteredViews& views, Tile& tile) {
  const int rows = views.rows(), depth = tile.depth;
  std::array<ColumnShadow, Tile::kColumns> shadows;
  for (int view = 0; view < std::ssize(views.projections); ++view) {
    const VoxelProjection projection = views.projections[view];
    for (int index = 0; index < Tile::kColumns; ++index) {
      const int i = tile.i + index % Tile::kWidth, j = tile.j + index / Tile::kWidth;
      shadows[index] = shadow_of(projection, i, j, tile.k);
    }
    const float* const border = views.column(view, -1);
    for (int index = 0; index < Tile::kColumns; ++index) {
      const ColumnShadow shadow = shadows[index];
      if (!(shadow.column > -1 && shadow.column + 1 < views.columns() + 1)) continue;
      const int from_border = static_cast<int>(shadow.column + 1);
      const float right_weight = (shadow.column + 1 - static_cast<float>(from_border)) * shadow.weight;
      const float* const left = border + std::ptrdiff_t{from_border} * views.column_pitch();
      const ColumnPair pair{left, left + views.column_pitch(), shadow.weight - right_weight, right_weight};
      add_line(pair, {shadow.row, shadow.row_step}, rows, depth, tile.sums[index]);
    }
  }
}

}  // namespace
}  // namespace conestream::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace conestream::cpu {
namespace {

HWY_EXPORT(add_views);

void add_to_volume(const Tile& tile, const Volume& sum) {
  const Grid& grid = sum.grid;
  const int width = std::min(Tile::kWidth, grid.size[0] - tile.i);
  const int length = std::min(Tile::kLength, grid.size[1] - tile.j);
  for (int k = 0; k < tile.depth; ++k) {
    for (int j = 0; j < length; ++j) {
      float* const voxels = &sum.voxels<float>()[grid.offset(tile.i, tile.j + j, tile.k + k)];
      for (int i = 0; i < width; ++i) voxels[i] += tile.sums[j * Tile::kWidth + i][k];
    }
  }
}

}  // namespace

void backproject(const FilteredViews& views, const Finishing& finishing, const Volume& sum) {
  const auto& size = sum.grid.size;
  const auto add_tile = [&](int i, int j, int k) {
    const int depth = std::min(Tile::kDepth, size[2] - k);
    if (!finishing.keeps(i, j, k, Tile::kWidth, Tile::kLength, depth)) return;
    Tile tile{i, j, k, depth};
    HWY_DYNAMIC_DISPATCH(add_views)(views, tile);
    add_to_volume(tile, sum);
  };
  const auto tiles = [&](int axis, int side) { return (size[axis] + side - 1) / side; };
  const tbb::blocked_range3d<int> all(0, tiles(2, Tile::kDepth), 0, tiles(1, Tile::kLength), 0, tiles(0, Tile::kWidth));
  tbb::parallel_for(all, [&](const tbb::blocked_range3d<int>& part) {
    for (int z = part.pages().begin(); z < part.pages().end(); ++z) {
      for (int x = part.cols().begin(); x < part.cols().end(); ++x) {
        for (int y = part.rows().begin(); y < part.rows().end(); ++y) {
          add_tile(x * Tile::kWidth, y * Tile::kLength, z * Tile::kDepth);
        }
      }
    }
  });
}

}  // namespace conestream::cpu
#endif
