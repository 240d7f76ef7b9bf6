#pragma once

#include <vector>

#include "calib/beads/pose_fit.hpp"
#include "calib/beads/rigid_motion.hpp"
#include "core/setup/geometry.hpp"

namespace conestream {

/// How one view strays from the best circle.
struct Sway {
  double source_inward_mm = 0, source_up_mm = 0;
  double detector_u_mm = 0, detector_v_mm = 0, detector_away_mm = 0;
  double roll_deg = 0;
  double angle_deg = 0;  ///< The source's, less the nominal one.
};

struct BestCircle {
  /// Its undo() takes poses to the orbit's frame, where the axis is z and its shadow moves least, the sources are
  /// level with the origin, and their angles are on average the nominal ones.
  RigidMotion frame;
  Circle circle;
  std::vector<Sway> sway;
};

/// `geometry` has the nominal angles. Throws an InputError if its sources are far from a circle about z.
BestCircle fit_best_circle(const Geometry& geometry, Orientation orientation);

/// A view in the orbit's frame.
struct SightedView {
  Panel panel;
  std::vector<Sighting> sightings;
};

/// The standard error of each quantity in one view, by the jackknife over the beads of these.
Sway sway_noise(const std::vector<SightedView>& views, Orientation orientation);

}  // namespace conestream
