#pragma once

#include "core/geometry/pose.hpp"

namespace conestream {

/// A view's rays, caught on a detector that stands parallel to z and faces a pivot. However the patient turns, such
/// views take the fast projection kernels. It holds only floats, so a table of them can be uploaded.
///
/// Lengths are in mm, on the plane through the pivot. Columns run to the right, and rows run down along -z.
struct UprightView {
  float to_panel[3][3];           ///< From (column, row, 1) to the same on the real panel, up to a factor.
  float forward_x, forward_y;     ///< The level direction from the source to the pivot.
  float distance;                 ///< Of the source, in that direction.
  float source_down;              ///< How far the source is below the pivot.
  float first_right, first_down;  ///< From the pivot to the first pixel.
  float column_mm, row_mm;
};

/// The size of all upright views of a scan, and of the real panel that they stand for.
struct UprightDetector {
  Vec3 pivot;
  int columns = 0, rows = 0;
  double column_mm = 0, row_mm = 0;  ///< At the pivot.
  int panel_columns = 0, panel_rows = 0;

  /// It has the panel's source, and the same ray meets the middle of both.
  Pose pose_for(const Pose& panel) const;
  UprightView view_for(const Pose& panel) const;
};

}  // namespace conestream
