#pragma once

#include <cmath>

#include "stages/steps/elements.hpp"

/// Refinement's steps on the shadows of metal beyond the field.
namespace conestream {

/// Marks the pixels that tower over those on both sides, unless something dense in the field explains that. They must
/// do so as measured and as residuals: anatomy does the first alone, and a wrong outline the second.
struct MarkForeignShadows {
  Elements measured, residuals, dense_paths, marks;
  int reach = 0;
  float least_height = 0;

  Index3 extent() const { return marks.size; }
  CONESTREAM_HD void operator()(int column, int row, int view) const {
    const bool is_explained = dense_paths(column, row, view) > 0 || residuals(column, row, view) <= least_height;
    marks(column, row, view) =
        !is_explained && towers(residuals, column, row, view) && towers(measured, column, row, view) ? 1 : 0;
  }

  CONESTREAM_HD bool towers(const Elements& views, int column, int row, int view) const {
    const float floor =
        lesser(floor_along(views, column, row, view, 1, 0), floor_along(views, column, row, view, 0, 1));
    return views(column, row, view) > floor + least_height;
  }

  /// The higher of the lowest values on either side. A side that the panel cuts short does not count.
  CONESTREAM_HD float floor_along(const Elements& views, int column, int row, int view, int right, int down) const {
    float highest = -INFINITY;
    for (int way = -1; way <= 1; way += 2) {
      const int x = column + way * reach * right, y = row + way * reach * down;
      if (x < 0 || y < 0 || x >= marks.size[0] || y >= marks.size[1]) continue;
      float lowest = INFINITY;
      for (int away = 1; away <= reach; ++away) {
        lowest = lesser(lowest, views(column + way * away * right, row + way * away * down, view));
      }
      highest = greater(highest, lowest);
    }
    return highest > -INFINITY ? highest : INFINITY;
  }
};

/// Interpolates the marked pixels along their row or their column, mostly across the narrower gap. `marks` may be
/// coarser.
struct BridgeMarked {
  Elements views, marks;
  int reach = 0;

  /// The nearest unmarked pixel in one direction. If there is none, it is `reach` away and has no weight.
  struct Shore {
    float value, weight, distance;
  };

  Index3 extent() const { return views.size; }
  CONESTREAM_HD void operator()(int column, int row, int view) const {
    if (!is_marked(column, row, view)) return;
    float sum = 0, total = 0;
    for (int down = 0; down < 2; ++down) {
      const Shore before = shore(column, row, view, down - 1, -down), after = shore(column, row, view, 1 - down, down);
      if (before.weight + after.weight == 0) continue;
      const float gap = before.distance + after.distance, weight = 1 / (gap * gap * gap);
      sum += weight * (before.weight * before.value + after.weight * after.value) / (before.weight + after.weight);
      total += weight;
    }
    if (total > 0) views(column, row, view) = sum / total;
  }

  CONESTREAM_HD Shore shore(int column, int row, int view, int right, int down) const {
    for (int away = 1; away <= reach; ++away) {
      const int x = column + away * right, y = row + away * down;
      if (x < 0 || y < 0 || x >= views.size[0] || y >= views.size[1]) break;
      if (!is_marked(x, y, view)) return {views(x, y, view), 1.0F / away, static_cast<float>(away)};
    }
    return {0, 0, static_cast<float>(reach)};
  }

  CONESTREAM_HD bool is_marked(int column, int row, int view) const {
    constexpr float kLeastMark = 0.4F;
    return marks.stretched(column, row, view, views.size) > kLeastMark;
  }
};

/// 1 where a voxel in the field is above a level, and else 0.
struct MarkDense {
  Elements body, beyond, marks;
  float level = 0;

  Index3 extent() const { return marks.size; }
  CONESTREAM_HD void operator()(int i, int j, int k) const {
    marks(i, j, k) = beyond(i, j, 0) == 0 && body(i, j, k) > level ? 1 : 0;
  }
};

}  // namespace conestream
