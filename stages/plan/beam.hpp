#pragma once

#include <vector>

#include "stages/filter/virtual_detector.hpp"
#include "stages/plan/measured_lines.hpp"
#include "stages/plan/orbit.hpp"

namespace conestream {

/// The rays that reach the panel in every view.
struct Beam {
  Fan fan;
  double top_slope = 0, bottom_slope = 0;  ///< Height gained over the distance towards the axis.
  std::vector<int> sweeps;  ///< For each view. With two, the panel is shifted along the tangent in sweep 0.

  /// The largest angle between a ray and the orbit's plane.
  double half_cone_deg() const;
  /// Of the circle about the axis that the panel covers, if the arc is long enough.
  double field_radius_mm(const Orbit& orbit) const;
};

/// Throws an InputError if a panel does not face the source across the axis.
Beam measure_beam(const std::vector<Panel>& panels, const Orbit& orbit);

PanelAtAxis panel_at_axis(const std::vector<Panel>& panels, const Orbit& orbit);

/// Margins with which the virtual detector holds every column of every panel and, for a half fan, their mirror
/// images, where the filter spreads values. Of the rows, it keeps those that the grid's voxels need, up to `radius_mm`
/// from the axis.
Margins fit_margins(const std::vector<Panel>& panels, const Orbit& orbit, const Fan& fan, const Sampling& sampling,
                    const Grid& grid, double radius_mm);

}  // namespace conestream
