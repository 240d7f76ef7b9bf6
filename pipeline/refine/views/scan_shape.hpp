#pragma once

#include <vector>

#include "pipeline/stream/measured_scan.hpp"
#include "stages/plan/scan_plan.hpp"

namespace conestream {

/// Where a scan's frames stood, and what they saw. Refinement takes all its sizes from this.
struct ScanShape {
  ScanShape(const MeasuredScan& scan, const ScanPlan& plan);

  Orbit orbit;
  std::vector<Pose> poses;  ///< One for each frame, on the panel as `detector.binning` leaves it.
  int columns = 0, rows = 0;
  std::vector<OpenField> open_fields;
  bool is_collimated = false;
  bool is_transposed = false;  ///< The panel's columns run along the source's path.
  bool is_half_fan = false;
  bool is_irregular = false;  ///< The orbit is one on which FDK is only approximate.

  double column_mm = 0, row_mm = 0;  ///< A pixel's shadow at the axis.
  double widest_step_deg = 0;        ///< The largest arc that one view stands for.
  ConvexBody field;                  ///< What every view sees, or in a half fan, one of each opposite pair.
  double field_width_mm = 0;         ///< Its width_mm(), which is slow to work out.
  bool lacks_directions = false;     ///< Part of that field was not measured from every direction.

  /// The lowest and the highest z at which a ray passes within this distance of the axis.
  Stretch heights_within(double radius_mm) const;

  /// For each column of a grid's voxels, the first and the last slice in the field.
  std::vector<Span> slices_in_field(const Grid& grid) const;
};

}  // namespace conestream
