#pragma once

#include <array>

#include "core/geometry/grid.hpp"
#include "core/setup/fwd.hpp"

namespace conestream {

/// How a scan's views are sampled so that each voxel is the average over its own size.
///
/// FDK is linear, so averaging a view over a voxel's shadow averages the volume over that voxel. The virtual detector
/// averages along z, and the ramp filter averages across it. An averaged view needs fewer pixels than the panel has.
/// Unless marked, lengths are in real pixels.
struct Sampling {
  double column_pitch = 1, row_pitch = 1;  ///< Of the virtual detector. A column pitch above 1 is a whole number.
  double voxel_width = 0;                  ///< What the filter averages over. 0 if the pixels are wide enough.
  double slice_height = 0;                 ///< What a virtual row averages over. 0 if the pixels are tall enough.
  Vec3 long_side;                          ///< What `voxel_width` leaves out of a voxel that is longer one way.
  Vec3 slice_center_mm;                    ///< A point on the axis whose shadow the averaged rows are lined up with.

  int binned_columns() const { return column_pitch > 1 ? static_cast<int>(column_pitch) : 1; }
  bool averages_pixels() const { return column_pitch > 1 || slice_height > 0 || long_side != Vec3{}; }
};

/// A panel as the volume sees it. Its columns are counted along the source's path, even if it is transposed.
struct PanelAtAxis {
  Vec3 center_mm;  ///< The orbit's.
  std::array<double, 2> pixel_mm{};
  int columns = 0, rows = 0;
  bool is_resampled = false;  ///< In some view, it is not upright or does not face the axis.
};

Sampling choose_sampling(const PanelAtAxis& panel, const Grid& grid, const Filter& filter);

}  // namespace conestream
