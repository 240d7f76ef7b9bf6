#pragma once

#include <vector>

#include "stages/filter/virtual_detector.hpp"
#include "stages/plan/coverage.hpp"
#include "stages/plan/orbit.hpp"
#include "stages/projection/field_of_view.hpp"

namespace conestream {

/// The rays that reach the panel in every view.
struct Beam {
  Fan fan;
  double top_slope = 0, bottom_slope = 0;  ///< Height gained over the distance towards the axis.
  double edge_slope = 0;                   ///< Of the panel's upper and lower edges, as by roll.

  /// The largest angle between a ray and the orbit's plane.
  double half_cone_deg() const;
  double field_radius_mm(const Orbit& orbit) const;
  FieldOfView field_of_view(const Orbit& orbit, const Grid& grid) const;
};

/// Throws an InputError if a panel does not face the source across the axis.
Beam measure_beam(const std::vector<Panel>& panels, const Orbit& orbit);

PanelAtAxis panel_at_axis(const std::vector<Panel>& panels, const Orbit& orbit);

/// Margins with which the virtual detector holds every column of every panel and, for a half fan, their mirror
/// images, where the filter spreads values. Of the rows, it keeps those that the volume needs.
Margins fit_margins(const std::vector<Panel>& panels, const Orbit& orbit, const Beam& beam, const Sampling& sampling,
                    const VolumeSettings& volume);

}  // namespace conestream
