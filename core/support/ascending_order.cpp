#include "core/support/ascending_order.hpp"

#include <algorithm>
#include <cmath>

namespace conestream {
namespace {

using Axes = std::array<int, 3>;

/// Which of the grid's indices stands for x, for y and for z.
Axes nearest_axes(const Grid& grid) {
  return std::ranges::max({Axes{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}}, {}, [&](Axes axes) {
    return std::abs(grid.step[axes[0]].x * grid.step[axes[1]].y * grid.step[axes[2]].z);
  });
}

}  // namespace

AscendingOrder::AscendingOrder(const Grid& stored) : grid_(stored), stored_axes_(nearest_axes(stored)) {
  const std::array<std::ptrdiff_t, 3> strides{1, stored.size[0], std::ptrdiff_t{stored.size[0]} * stored.size[1]};
  for (int axis = 0; axis < 3; ++axis) {
    const int from = stored_axes_[axis];
    const bool descends = stored.step[from][axis] < 0;
    grid_.size[axis] = stored.size[from];
    grid_.step[axis] = descends ? -stored.step[from] : stored.step[from];
    stride_[axis] = descends ? -strides[from] : strides[from];
    if (descends) {
      grid_.origin = grid_.origin + (stored.size[from] - 1) * stored.step[from];
      first_ += (stored.size[from] - 1) * strides[from];
    }
  }
}

}  // namespace conestream
