#pragma once

#include "gpu/projection/footprint.cuh"

namespace conestream::gpu {

/// The voxels of one block of backprojection: a thread for each column.
struct Tile {
  static constexpr int kWidth = 16, kLength = 16;
  /// A tile is deep, or else any multiple of kDepthStep up to kShallow. Shallow ones serve thin volumes, and views
  /// whose footprints would otherwise not fit.
  static constexpr int kDeep = 32, kShallow = 16, kDepthStep = 4;
};

/// Quads are stored by columns, since their pitch in shared memory then fits a footprint closely without crowding the
/// banks. For pairs that is true of rows.
template <class Cell>
constexpr bool kIsByColumns = sizeof(Cell) == sizeof(QuadCell);

/// A footprint as a Transfer takes it.
template <class Cell>
CONESTREAM_HD Footprint along_lines(Footprint box) {
  return (kIsByColumns<Cell> ? box.transposed() : box).template aligned<Cell>();
}

/// The cells that the tile at `origin` reads. A tile so near the source that its weights could overflow half precision
/// gets a footprint that fits nowhere.
template <class Cell>
CONESTREAM_HD Footprint footprint_of(const VoxelProjection& view, int3 origin, int depth) {
  constexpr float kMostWeight = 16, kFar = 1e6F;
  float left = kFar, right = -kFar, top = kFar, bottom = -kFar;
  bool is_near = false;
  for (int corner = 0; corner < 4; ++corner) {
    const ColumnShadow shadow = shadow_of(view, origin.x + (corner & 1) * (Tile::kWidth - 1),
                                          origin.y + (corner >> 1) * (Tile::kLength - 1), origin.z);
    is_near |= shadow.weight == 0 || shadow.weight > kMostWeight;
    left = fminf(left, shadow.column);
    right = fmaxf(right, shadow.column);
    top = fminf(top, shadow.row + shadow.row_step * (depth - 1));
    bottom = fmaxf(bottom, shadow.row);
  }
  if (is_near || fmaxf(fmaxf(-left, right), fmaxf(-top, bottom)) >= kFar) return Footprint::too_large();
  return Footprint::around<Cell>(left, right, top, bottom);
}

/// Whether a footprint, even once it is aligned, fits the narrow fields of StagedView and the row code of StagedLine.
CONESTREAM_HD bool is_stageable(Footprint box) {
  constexpr int kMostAlignment = 3, kWidest = 220, kFarthest = 30'000;
  return box.height + kMostAlignment <= Footprint::kMostRows && box.width <= kWidest && abs(box.x) < kFarthest &&
         abs(box.y) < kFarthest;
}

}  // namespace conestream::gpu
