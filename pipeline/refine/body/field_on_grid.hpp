#pragma once

#include <vector>

#include "pipeline/refine/views/scan_shape.hpp"

namespace conestream {

/// How far a column of voxels is from the grid's middle.
double radius_of(const Grid& grid, int i, int j);

/// Which of a coarse grid's voxels lie in the field.
class FieldOnGrid {
 public:
  FieldOnGrid(const ScanShape& shape, const Grid& grid);

  /// 0 for a column that lies well in the field, and 1 for one that is outside it.
  double beyond(int i, int j) const;

  /// The value to give the tissue beyond the field. That is most like what lies just inside it, though fatter. If the
  /// field's rim is all air, it is like the rest of the field. `before` is the last estimate.
  float tissue_in(const std::vector<float>& body, float before) const;

 private:
  Grid grid_;
  std::vector<Span> slices_;
  std::vector<std::size_t> inside_, rim_;  ///< Some of their voxels.
};

}  // namespace conestream
