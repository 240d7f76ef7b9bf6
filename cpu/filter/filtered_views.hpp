#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "core/support/memory.hpp"
#include "stages/plan/view_plan.hpp"

namespace conestream::cpu {

/// A batch of filtered views, stored column by column inside a border of zeros: a column of voxels then reads
/// neighbouring memory, and whole vectors may overhang the detector.
class FilteredViews {
 public:
  static constexpr int kBorderRows = 80;

  std::vector<VoxelProjection> projections;  ///< One for each view in the batch.

  FilteredViews(const ViewLayout& layout, int capacity)
      : columns_(layout.columns), rows_(layout.rows), memory_(allocate_zeros(bytes(layout, capacity))) {
    projections.reserve(capacity);
  }

  static std::size_t bytes(const ViewLayout& layout, int capacity) {
    return sizeof(float) * capacity * (layout.columns + 2) * (layout.rows + 2 * kBorderRows);
  }

  int columns() const { return columns_; }
  int rows() const { return rows_; }
  int column_pitch() const { return rows_ + 2 * kBorderRows; }

  /// Row 0 of a column, from -1 to columns().
  float* column(int view, int index) const {
    const std::ptrdiff_t columns_before = std::ptrdiff_t{view} * (columns_ + 2) + index + 1;
    return static_cast<float*>(memory_.get()) + columns_before * column_pitch() + kBorderRows;
  }

 private:
  int columns_, rows_;
  std::shared_ptr<void> memory_;
};

}  // namespace conestream::cpu
