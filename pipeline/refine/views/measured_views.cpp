#include "pipeline/refine/views/measured_views.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <cmath>

#include "pipeline/refine/arrays.hpp"
#include "stages/steps/element_step.hpp"

namespace conestream {
namespace {

/// The large pixels that lie wholly in a span of small ones.
Span wholly_within(Span small, int small_count, int large_count) {
  constexpr double kRounding = 1e-6;
  const double scale = static_cast<double>(large_count) / small_count;
  return {static_cast<int>(std::ceil(small.first * scale - kRounding)),
          static_cast<int>(std::floor((std::min(small.last, small_count - 1) + 1) * scale + kRounding)) - 1};
}

std::vector<float> open_table_of(const ScanShape& shape, int columns, int rows) {
  std::vector<float> table(shape.poses.size() * rows * OpenPixels::entry_count);
  tbb::parallel_for(std::size_t{0}, shape.poses.size(), [&](std::size_t view) {
    const OpenField& open = shape.open_fields[view];
    const Span open_rows = wholly_within(open.rows, shape.rows, rows);
    for (int row = 0; row < rows; ++row) {
      const int nearest = std::min(std::max(std::min(row, open_rows.last), open_rows.first), rows - 1);
      const Span top = open.on_panel(nearest * shape.rows / rows, shape.columns).columns;
      const Span bottom = open.on_panel(((nearest + 1) * shape.rows - 1) / rows, shape.columns).columns;
      const Span both =
          wholly_within({std::max(top.first, bottom.first), std::min(top.last, bottom.last)}, shape.columns, columns);
      float* const entry = &table[(view * rows + row) * OpenPixels::entry_count];
      entry[OpenPixels::first_column] = static_cast<float>(both.first);
      entry[OpenPixels::last_column] = static_cast<float>(both.last);
      entry[OpenPixels::nearest_row] = static_cast<float>(nearest);
    }
  });
  return table;
}

}  // namespace

MeasuredViews::MeasuredViews(Operators& operators, const ScanShape& shape, ProjectionStack stack)
    : integrals(std::move(stack)) {
  if (!shape.is_collimated) return;
  open_table = uploaded(operators, open_table_of(shape, integrals.columns, integrals.rows),
                        {OpenPixels::entry_count, integrals.rows, integrals.views()});
}

MeasuredViews MeasuredViews::shrunk_for(Operators& operators, const ScanShape& shape, const Grid& grid) const {
  const Vec3 voxel = grid.voxel_mm();
  const auto count = [](double side_mm, double voxel_mm, int most) {
    return std::clamp(static_cast<int>(std::lround(side_mm / voxel_mm)), 1, most);
  };
  const int columns =
      count(shape.columns * shape.column_mm, shape.is_transposed ? voxel.z : voxel.x, integrals.columns);
  const int rows = count(shape.rows * shape.row_mm, shape.is_transposed ? voxel.x : voxel.z, integrals.rows);
  MeasuredViews shrunk(operators, shape, operators.make_stack(columns, rows, poses_for(integrals, columns, rows)));
  operators.apply(ShrinkViews{elements_of(integrals), elements_of(shrunk.integrals)});
  shrunk.merged_pixels =
      merged_pixels * static_cast<float>(integrals.view_pixels()) / static_cast<float>(columns * rows);
  return shrunk;
}

}  // namespace conestream
