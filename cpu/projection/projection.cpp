#include "cpu/projection/projection.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>

#include "stages/projection/crossings.hpp"

// Highway compiles this file once for each instruction set, and picks one at run time.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/projection/projection.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/projection/lines_inl.hpp"

#ifndef CONESTREAM_CPU_RAY_TILE
#define CONESTREAM_CPU_RAY_TILE
namespace conestream::cpu {
namespace {

/// Neighbouring sheets, whose sums stay in the first-level cache over all the planes.
struct RayTile {
  static constexpr int kColumns = 16, kRows = 256;

  std::vector<Sheet> sheets;
  int rows;
  alignas(64) float sums[kColumns][kRows + kMostLanes] = {};  // The slack keeps sheets off each other's cache sets.
};

}  // namespace
}  // namespace conestream::cpu
#endif

HWY_BEFORE_NAMESPACE();
namespace conestream::cpu::HWY_NAMESPACE {
namespace {

static_assert(kMostParts * kMostLanes < VoxelColumns::kBorderSlices);

/// A sheet cuts each plane between two columns of voxels. So this is backprojection's loop with the roles swapped.
void add_planes(const VoxelColumns& volume, RayTile& tile) {
  const auto& size = volume.size();
  for (int plane = 0; plane < std::max(size[0], size[1]); ++plane) {
    for (std::size_t index = 0; index < tile.sheets.size(); ++index) {
      const Sheet& sheet = tile.sheets[index];
      const int axis = sheet.top.axis;
      const float from_border = sheet.top.across(plane) + 1;
      if (plane >= size[axis] || !(from_border > 0 && from_border < size[1 - axis] + 1)) continue;
      const int across = static_cast<int>(from_border) - 1;
      const int i = axis == 0 ? plane : across, j = axis == 0 ? across : plane;
      const Span left = volume.filled(i, j), right = volume.filled(i + axis, j + 1 - axis);
      const Span filled{std::min(left.first, right.first), std::max(left.last, right.last)};
      if (filled.size() <= 0 || sheet.depth(plane) <= 0) continue;
      const float right_weight = from_border - static_cast<float>(across + 1);
      const ColumnPair pair{volume.column(i, j) + filled.first, volume.column(i + axis, j + 1 - axis) + filled.first,
                            1 - right_weight, right_weight};
      const Line line{sheet.top.up(plane) - static_cast<float>(filled.first), sheet.row_step(plane)};
      add_line(pair, line, filled.size(), tile.rows, tile.sums[index]);
    }
  }
}

}  // namespace
}  // namespace conestream::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace conestream::cpu {
namespace {

HWY_EXPORT(add_planes);

void project_tile(const VoxelColumns& volume, const ViewRays& view, Span columns, Span rows, float* pixels) {
  RayTile tile{.rows = rows.size()};
  for (int column = columns.first; column <= columns.last; ++column) {
    tile.sheets.emplace_back(view, column, rows.first, Sheet::axis_of(view, column));
  }
  HWY_DYNAMIC_DISPATCH(add_planes)(volume, tile);
  for (int row = rows.first; row <= rows.last; ++row) {
    for (int index = 0; index < columns.size(); ++index) {
      const int column = columns.first + index;
      const float step_mm = std::abs(tile.sheets[index].top.t.step) * view.length_mm(column, row);
      pixels[view.pixel(column, row)] = tile.sums[index][row - rows.first] * step_mm;
    }
  }
}

}  // namespace

void project_upright(const VoxelColumns& volume, const ViewGroup& group, const ProjectionStack& stack) {
  constexpr int kViewsTogether = 8;  // They read nearly the same voxels, while those are in the cache.
  const int views = static_cast<int>(group.views.size());
  const int column_tiles = (group.columns + RayTile::kColumns - 1) / RayTile::kColumns;
  const int view_tiles = (views + kViewsTogether - 1) / kViewsTogether;
  if (group.seen_rows.size() < group.rows) {
    tbb::parallel_for(0, views,
                      [&](int view) { std::fill_n(stack.view(group.views[view].view), stack.view_pixels(), 0); });
  }
  for (int first_row = group.seen_rows.first; first_row <= group.seen_rows.last; first_row += RayTile::kRows) {
    const Span rows{first_row, std::min(first_row + RayTile::kRows - 1, group.seen_rows.last)};
    tbb::parallel_for(0, view_tiles * column_tiles, [&](int tile) {
      const int first_view = tile / column_tiles * kViewsTogether,
                first_column = tile % column_tiles * RayTile::kColumns;
      const Span columns{first_column, std::min(first_column + RayTile::kColumns, group.columns) - 1};
      for (int view = first_view; view < std::min(first_view + kViewsTogether, views); ++view) {
        project_tile(volume, group.views[view], columns, rows, stack.view(group.views[view].view));
      }
    });
  }
}

}  // namespace conestream::cpu
#endif
