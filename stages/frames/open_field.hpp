#pragma once

#include <cmath>
#include <limits>

#include "core/support/host_device.hpp"
#include "stages/filter/rectification.hpp"

namespace conestream {

/// Cuts a row's columns down to those where `slope` * column + `constant` is not negative.
CONESTREAM_HD void narrow(Span& columns, float slope, float constant) {
  constexpr float kRounding = 1e-2F, kFar = 1e6F;
  if (slope == 0) return;
  const float crossing = fminf(fmaxf(-constant / slope, -kFar), kFar);
  if (slope > 0 && crossing > columns.first) columns.first = static_cast<int>(ceilf(crossing - kRounding));
  if (slope < 0 && crossing < columns.last) columns.last = static_cast<int>(floorf(crossing + kRounding));
}

/// One row of the panel as the collimator leaves it. A shaded pixel repeats the nearest open one, just as the panel's
/// edge pixels repeat beyond the panel.
struct OpenRow {
  int row = 0;  ///< The nearest row that is open.
  Span columns;

  CONESTREAM_HD int nearest(int column) const {
    return column < columns.first ? columns.first : column > columns.last ? columns.last : column;
  }
};

/// The part of the binned panel that the collimator leaves open: a convex polygon. By default it is the whole panel.
struct OpenField {
  static constexpr int kMostEdges = 40;

  Span rows{0, std::numeric_limits<int>::max() - 1};
  int edge_count = 0;
  PixelFunction edges[kMostEdges];  ///< Each is negative in the shade.

  CONESTREAM_HD int nearest_row(int row) const {
    return row < rows.first ? rows.first : row > rows.last ? rows.last : row;
  }

  CONESTREAM_HD OpenRow on_panel(int row, int panel_columns) const {
    OpenRow open{nearest_row(row), {0, panel_columns - 1}};
    for (int edge = 0; edge < edge_count; ++edge) narrow(open.columns, edges[edge].x, edges[edge](0, open.row));
    // A corner of the polygon can pass between two pixels. Its row then keeps the nearer one.
    open.columns.first = clamp_index(open.columns.first, panel_columns);
    if (open.columns.last < open.columns.first) open.columns.last = open.columns.first;
    return open;
  }

  /// The open ones among `columns` in a row of the virtual detector. Edges that run nearly along the row do not cut it,
  /// since the pixels that repeat beyond them are a better guess than an extension would be.
  CONESTREAM_HD Span on_virtual_row(Span columns, int row, const Rectification& to_panel) const {
    constexpr float kLeastSteepness = 0.25F;
    const PixelFunction &x = to_panel.real_column, &y = to_panel.real_row, &w = to_panel.divisor;
    for (int index = 0; index < edge_count; ++index) {
      const PixelFunction& edge = edges[index];
      const float per_column = edge.x * x.x + edge.y * y.x + edge.constant * w.x;
      const float per_row = edge.x * x.y + edge.y * y.y + edge.constant * w.y;
      if (fabsf(per_column) < kLeastSteepness * fabsf(per_row)) continue;
      narrow(columns, per_column, edge.x * x(0, row) + edge.y * y(0, row) + edge.constant * w(0, row));
    }
    return columns;
  }
};

}  // namespace conestream
