#pragma once

#include "gpu/projection/packed_views.cuh"

namespace conestream::gpu {

/// The voxels of one block: a thread for each column.
struct Tile {
  static constexpr int kWidth = 16, kLength = 16, kDepth = 32;
  static constexpr int kThreads = kWidth * kLength, kWarps = kThreads / 32;
};

/// A box of cells in a packed view. It may overhang the border.
struct alignas(16) Footprint {
  static constexpr int kMostRows = 127;  ///< A row's number must fit in seven bits of a float.

  int x = 0, y = 0, width = 0, height = 0;

  /// One that meets every view, and fits no stage.
  CONESTREAM_HD static Footprint too_large() { return {0, 0, 1 << 16, 1 << 16}; }

  /// The cells that interpolation reads for places within these bounds.
  template <class Cell>
  CONESTREAM_HD static Footprint around(float left, float right, float top, float bottom) {
    constexpr float kMargin = 0.02F;
    constexpr int kCellsPerCopy = 16 / sizeof(Cell), kRowsRead = sizeof(Cell) == sizeof(QuadCell) ? 1 : 2;
    const auto cell = [](float place, int border) { return static_cast<int>(floorf(place)) + border; };
    const int first_x = cell(left - kMargin, PackedViews::kBorderColumns) & -kCellsPerCopy;
    const int first_y = cell(top - kMargin, PackedViews::kBorderRows);
    return {first_x, first_y, cell(right + kMargin, PackedViews::kBorderColumns) - first_x + 1,
            cell(bottom + kMargin, PackedViews::kBorderRows) - first_y + kRowsRead};
  }

  __host__ __device__ bool misses(const PackedViews& views) const {
    return x + width <= 0 || y + height <= 0 || x >= views.width || y >= views.height;
  }
};

/// The projection for indices that count from `origin`.
CONESTREAM_HD VoxelProjection seen_from(VoxelProjection view, int3 origin) {
  view.column.constant = view.column(origin.x, origin.y);
  view.row.constant = view.row(origin.x, origin.y) + view.row_per_z * origin.z;
  view.depth.constant = view.depth(origin.x, origin.y);
  return view;
}

/// The cells that a tile reads, given seen_from() its first voxel. A tile so near the source that its weights could
/// overflow half precision gets a footprint that fits nowhere.
template <class Cell>
CONESTREAM_HD Footprint footprint_of(const VoxelProjection& view) {
  constexpr float kMostWeight = 16, kFar = 1e6F;
  float left = kFar, right = -kFar, top = kFar, bottom = -kFar;
  bool is_near = false;
  for (int corner = 0; corner < 4; ++corner) {
    const ColumnShadow shadow =
        shadow_of(view, (corner & 1) * (Tile::kWidth - 1), (corner >> 1) * (Tile::kLength - 1), 0);
    is_near |= shadow.weight == 0 || shadow.weight > kMostWeight;
    left = fminf(left, shadow.column), right = fmaxf(right, shadow.column);
    top = fminf(top, shadow.row + shadow.row_step * (Tile::kDepth - 1)), bottom = fmaxf(bottom, shadow.row);
  }
  if (is_near || fmaxf(fmaxf(-left, right), fmaxf(-top, bottom)) >= kFar) return Footprint::too_large();
  return Footprint::around<Cell>(left, right, top, bottom);
}

/// The sizes first, first + step and so on, to which a footprint is rounded up in shared memory.
struct SizeClasses {
  int first = 0, step = 1;

  __host__ __device__ int index_for(int size) const { return size > first ? (size - first + step - 1) / step : 0; }
  __host__ __device__ int size_of(int index) const { return first + index * step; }
};

}  // namespace conestream::gpu
