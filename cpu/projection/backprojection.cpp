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

#ifndef CONESTREAM_CPU_TILE
#define CONESTREAM_CPU_TILE
namespace conestream::cpu {
namespace {

/// Columns of voxels whose sums stay in the first-level cache over a whole batch.
struct Tile {
  static constexpr int kWidth = 16, kLength = 4, kDepth = 128, kColumns = kWidth * kLength;
  static constexpr int kMostLanes = 16;

  int i, j, k, depth;
  alignas(64) float sums[kColumns][kDepth + kMostLanes] = {};  // The slack keeps columns off each other's cache sets.
};

}  // namespace
}  // namespace conestream::cpu
#endif

HWY_BEFORE_NAMESPACE();
namespace conestream::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::CappedTag<float, Tile::kMostLanes>;
using Ints = hn::RebindToSigned<Floats>;
using Vector = hn::Vec<Floats>;

constexpr int kMostParts = 4;
static_assert(kMostParts * Tile::kMostLanes < FilteredViews::kBorderRows);

/// The two detector columns that a column of voxels lies between, with their weights.
struct ColumnPair {
  const float *left, *right;
  float left_weight, right_weight;

  HWY_INLINE Vector load(int row) const {
    const Floats floats;
    return MulAdd(Set(floats, left_weight), LoadU(floats, left + row),
                  Mul(Set(floats, right_weight), LoadU(floats, right + row)));
  }

  HWY_INLINE Vector gather(int first_row, hn::Vec<Ints> rows) const {
    const Floats floats;
    return MulAdd(Set(floats, left_weight), GatherIndex(floats, left + first_row, rows),
                  Mul(Set(floats, right_weight), GatherIndex(floats, right + first_row, rows)));
  }
};

HWY_INLINE void add_between(Vector above, Vector below, Vector fraction, float* sums) {
  const Floats floats;
  Store(MulAdd(fraction, Sub(below, above), Add(above, Load(floats, sums))), floats, sums);
}

/// Where the rows under a vector of voxels fit in `kParts` vectors, loads and shuffles do a gather's work far faster.
template <int kParts>
HWY_INLINE void add_by_shuffles(ColumnPair pair, ColumnShadow shadow, int rows, int depth, float* sums) {
  const Floats floats;
  const Ints ints;
  const int lanes = static_cast<int>(Lanes(floats));
  const auto last_lane = static_cast<float>(lanes - 1);
  // Rows are in fixed point, which keeps the scalar work off the vector units. They fall as z rises, so the last lane
  // has the first row.
  constexpr int kBits = 24, kFraction = (1 << kBits) - 1;
  constexpr float kOne = 1 << kBits;
  const auto spread = ConvertTo(ints, Mul(Set(floats, shadow.row_step * kOne), Iota(floats, -last_lane)));
  const auto step = static_cast<std::int64_t>(shadow.row_step * kOne);
  std::int64_t first = static_cast<std::int64_t>(shadow.row * kOne) + step * (lanes - 1);
  for (int k = 0; k < depth; k += lanes, first += step * lanes) {
    if (first >> kBits <= -kParts * lanes || first >> kBits >= rows) continue;
    const auto base = static_cast<int>(first >> kBits);
    const auto place = Add(spread, Set(ints, static_cast<int>(first & kFraction)));
    const auto whole = hn::ShiftRight<kBits>(place);
    const auto next = Add(whole, Set(ints, 1));
    const auto upper = IndicesFromVec(floats, And(whole, Set(ints, lanes - 1)));
    const auto lower = IndicesFromVec(floats, And(next, Set(ints, lanes - 1)));
    Vector part = pair.load(base), above = TableLookupLanes(part, upper), below = TableLookupLanes(part, lower);
    for (int offset = lanes; offset < kParts * lanes; offset += lanes) {
      part = pair.load(base + offset);
      above = IfThenElse(RebindMask(floats, Gt(next, Set(ints, offset))), TableLookupLanes(part, upper), above);
      below = IfThenElse(RebindMask(floats, Gt(next, Set(ints, offset - 1))), TableLookupLanes(part, lower), below);
    }
    add_between(above, below, Mul(ConvertTo(floats, And(place, Set(ints, kFraction))), Set(floats, 1 / kOne)),
                sums + k);
  }
}

HWY_INLINE void add_by_gathers(ColumnPair pair, ColumnShadow shadow, int rows, int depth, float* sums) {
  const Floats floats;
  for (int k = 0; k < depth; k += static_cast<int>(Lanes(floats))) {
    const Vector from_border = MulAdd(Iota(floats, k), Set(floats, shadow.row_step), Set(floats, shadow.row + 1));
    const Vector place = Min(Max(from_border, Zero(floats)), Set(floats, static_cast<float>(rows + 1)));
    const auto whole = ConvertTo(Ints(), place);
    add_between(pair.gather(-1, whole), pair.gather(0, whole), Sub(place, ConvertTo(floats, whole)), sums + k);
  }
}

void add_views(const FilteredViews& views, Tile& tile) {
  const auto lanes = static_cast<float>(Lanes(Floats()));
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
      const float parts = (2.001F - shadow.row_step * (lanes - 1)) / lanes;
      float* const sums = tile.sums[index];
      if (parts < 1) {
        add_by_shuffles<1>(pair, shadow, rows, depth, sums);
      } else if (parts < 2) {
        add_by_shuffles<2>(pair, shadow, rows, depth, sums);
      } else if (parts < 3) {
        add_by_shuffles<3>(pair, shadow, rows, depth, sums);
      } else if (parts < kMostParts) {
        add_by_shuffles<kMostParts>(pair, shadow, rows, depth, sums);
      } else {
        add_by_gathers(pair, shadow, rows, depth, sums);
      }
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
