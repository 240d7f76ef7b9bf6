#pragma once

#include <optional>
#include <vector>

#include "calib/beads/shadows.hpp"

namespace conestream {

/// Fewer leave too little over a pose's nine unknowns to tell a right fit from a wrong one.
constexpr int kFewestBeads = 6;

/// A bead of the table, and where a view shows it.
struct Sighting {
  int bead = 0;
  Vec3 point;
  MeasuredSpot spot;

  double miss(const Panel& panel) const { return (spot_of(point, panel) - spot.center).length(); }
};

/// How a pose differs from the nominal one: the shifts of source and detector in mm, and the detector's turn in
/// degrees.
struct Deviation {
  std::vector<double> values = std::vector<double>(9);

  Panel applied_to(Panel nominal) const;

  /// How far the source has moved along the beam.
  double source_depth_mm(const Pose& nominal) const {
    return dot({values[0], values[1], values[2]}, normalized(nominal.center - nominal.source));
  }
};

/// Fits a pose with the Cauchy loss, from `start`. Whatever the sightings leave open stays near the nominal pose.
/// The source's depth is what one view tells worst, so it can be given.
Deviation fit_pose(const Panel& nominal, const std::vector<Sighting>& sightings, Deviation start,
                   std::optional<double> source_depth_mm = {});

/// Whether points lie too near to one plane to fix a pose.
bool are_coplanar(const std::vector<Vec3>& points);

}  // namespace conestream
