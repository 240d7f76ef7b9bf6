#pragma once

#include <algorithm>
#include <bit>

#include "stages/projection/voxels.hpp"
#include "stages/regions/arena.hpp"

/// What a path costs. A joint is a valley: it is darker than the bone on both of its sides, whereas marrow is dark but
/// wide. So the toll of a voxel rises steeply with the depth of the valley that it lies in, measured against the depth
/// that noise gives. No step here rounds differently on the two back ends.
namespace conestream {

/// How far to look for a valley's rims.
struct RimSearch {
  static constexpr int kLooks = 3;

  Index3 size{};                                     ///< Of the volume.
  std::array<std::array<int, kLooks>, 3> reaches{};  ///< In voxels, for each axis.

  static RimSearch for_grid(const Grid& grid);
};

/// How far a voxel is below the lower rim, along the axis where that is most. It is never negative, nor NaN.
template <class T>
CONESTREAM_HD float valley_depth(Voxels<T> voxels, const RimSearch& search, Index3 voxel) {
  const T* here = voxels.at(voxel);
  const auto value = static_cast<float>(*here);
  float rim = value;
  for (int axis = 0; axis < 3; ++axis) {
    const auto stride = static_cast<std::ptrdiff_t>(axis == 0 ? 1 : axis == 1 ? voxels.row_step : voxels.slice_step);
    float before = value, after = value;
    for (const int reach : search.reaches[axis]) {
      before = std::max(before, static_cast<float>(here[-stride * std::min(reach, voxel[axis])]));
      after = std::max(after, static_cast<float>(here[stride * std::min(reach, search.size[axis] - 1 - voxel[axis])]));
    }
    rim = std::max(rim, std::min(before, after));
  }
  return rim > value ? rim - value : 0;
}

/// A depth as the upper half of its float, which keeps its order. It is kept in a voxel's toll until the usual depth
/// is known, and so has one added to tell it from kOutsideMask.
CONESTREAM_HD Toll depth_code(float depth) {
  return static_cast<Toll>((std::bit_cast<std::uint32_t>(depth) >> 16) + 1);
}
CONESTREAM_HD float depth_of(Toll code) { return std::bit_cast<float>((code - 1U) << 16); }

/// Readies a voxel of the brick at `place` for the contest. Returns its depth's code, or kOutsideMask.
template <class T>
CONESTREAM_HD Toll survey_voxel(const Arena& arena, Voxels<T> voxels, const RimSearch& search, Slot slot, Index3 place,
                                int row, int column) {
  Index3 voxel = arena.row_start(place, row);
  voxel[0] += column;
  const bool is_inside = (arena.row_bits(place, row) >> column & 1) != 0;
  const Toll code = is_inside ? depth_code(valley_depth(voxels, search, voxel)) : kOutsideMask;
  arena.tolls[Arena::cell_of(slot, row) + column] = code;
  arena.claims[Arena::cell_of(slot, row) + column] = kUnclaimed;
  return code;
}

/// The number of voxels by depth, in eight bins to each doubling. The first bin has those in no valley.
constexpr int kCodesInBin = 16, kDepthBins = 2048;
using DepthCounts = std::array<unsigned long long, kDepthBins>;
CONESTREAM_HD int bin_of(Toll code) { return (code - 1) / kCodesInBin; }

/// The median depth of the voxels that lie in a valley, which is that of noise and texture. In a volume without noise
/// only the joints are valleys, and it is next to nothing.
float usual_depth(const DepthCounts& counts);

/// In proportion to 1 + 2 (depth / usual)^3, up to eight times the usual depth.
CONESTREAM_HD Toll toll_of(Toll code, float usual) {
  if (code == kOutsideMask) return kOutsideMask;
  const int thirty_seconds = static_cast<int>(std::min(depth_of(code) / usual, 8.0F) * 32);
  return static_cast<Toll>(2 + thirty_seconds * thirty_seconds * thirty_seconds / 8192);
}

/// The steps from a voxel to its neighbours.
struct Steps {
  /// By the axes that a step moves along, a bit each. They are even, to leave a claim's lowest bit alone. A step that
  /// the connectivity does not allow has none.
  std::array<Claim, 8> lengths{};

  static Steps for_grid(const Grid& grid, int connectivity);

  CONESTREAM_HD bool has_diagonals() const { return lengths[3] != 0; }
  CONESTREAM_HD Claim length(int i, int j, int k) const {
    return lengths[(i != 0 ? 1 : 0) + (j != 0 ? 2 : 0) + (k != 0 ? 4 : 0)];
  }
};

/// The claim on a voxel by one step from its neighbour.
CONESTREAM_HD Claim claim_through(Claim neighbour, Toll toll, Claim length) {
  return neighbour + (toll == kOutsideMask ? kUnclaimed : toll * length);
}

}  // namespace conestream
