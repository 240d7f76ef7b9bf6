#pragma once

#include <vector>

#include "calib/beads/pose_fit.hpp"
#include "calib/beads/sway.hpp"
#include "calib/scan.hpp"

namespace conestream {

struct ViewFit {
  Panel panel;  ///< In the phantom's frame.
  std::vector<Sighting> sightings;
  int clear_shadows = 0;  ///< The beads that lie on the panel and overlap no other.
  double residual = 0;    ///< The sightings' rms miss, in pixels.
  bool fitted = false;    ///< If not, the pose is interpolated.
};

struct BeadCalibration {
  Geometry geometry;  ///< With the nominal angles.
  std::vector<ViewFit> views;
  double residual = 0;  ///< Over all views.
  Circle circle;
  std::vector<Sway> sway;
  Sway sway_noise;      ///< One view's standard errors.
  Vec3 phantom_origin;  ///< This and the next two are in the orbit's frame.
  double phantom_tilt_deg = 0, phantom_twist_deg = 0;
};

enum class PoseFrame { phantom, orbit };

/// Fits a pose to each view of a scan of these beads. Throws an InputError if the poses could not be trusted.
BeadCalibration calibrate_beads(const RecordedScan& scan, const std::vector<Bead>& beads, PoseFrame frame);

}  // namespace conestream
