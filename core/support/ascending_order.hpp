#pragma once

#include <array>
#include <cstddef>

#include "core/geometry/grid.hpp"

namespace conestream {

/// A grid's voxels, recounted so that the three indices ascend along x, y and z, or as nearly as they can.
/// In the patient's LPS, that is the order of a scanner's axial slices.
class AscendingOrder {
 public:
  explicit AscendingOrder(const Grid& stored);

  /// Has the same voxel centres as the stored grid.
  const Grid& grid() const { return grid_; }

  /// Which stored index runs along x, y or z, and whether it runs backwards.
  int stored_axis(int axis) const { return stored_axes_[axis]; }
  bool descends(int axis) const { return stride_[axis] < 0; }

  /// Where a voxel of grid() is in memory.
  std::size_t offset(int i, int j, int k) const { return first_ + i * stride_[0] + j * stride_[1] + k * stride_[2]; }

 private:
  Grid grid_;
  std::array<int, 3> stored_axes_;
  std::ptrdiff_t first_ = 0;
  std::array<std::ptrdiff_t, 3> stride_{};
};

}  // namespace conestream
