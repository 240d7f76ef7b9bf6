#pragma once

#include <optional>
#include <vector>

#include "calib/scan.hpp"
#include "calib/water/plane_rays.hpp"
#include "pipeline/refine/scatter_estimator.hpp"

namespace conestream {

/// Water in a plastic tube along the axis.
struct Cylinder {
  Vec3 center;  ///< From the orbit's.
  double radius_mm = 0, wall_mm = 0;

  /// The length of plain water that attenuates as much as the ray at this distance from the centre meets.
  double water_mm(double distance_mm) const;
};

/// A few views of a water cylinder: their rays in the orbit's plane, and the scatter that falls on each.
class CylinderScan {
 public:
  /// Throws an InputError if the scan shows nothing like a cylinder.
  explicit CylinderScan(RecordedScan scan);

  const std::vector<PlaneRay>& rays() const { return rays_; }

  /// A start for a fit.
  const Cylinder& rough() const { return rough_; }

  /// Whether air shows beside it, which tells its width and the scan's dose.
  bool shows_edge() const { return shows_edge_; }

  /// The distance between neighbouring rays at the axis.
  double ray_spacing_mm() const { return ray_spacing_mm_; }

  /// For each ray, without a grid, as a share of the signal in air.
  std::vector<double> scatter(const Cylinder& cylinder, const Spectrum& spectrum, ScatterEstimator& estimator,
                              ScatterEstimator::Effort effort) const;

 private:
  /// From the orbit's plane to the cylinder's end, upwards for a `direction` of 1 and downwards for -1.
  double reach_mm(double direction) const;
  Volume body_of(const Cylinder& cylinder) const;

  Orbit orbit_;
  std::vector<ScatterView> views_;
  std::vector<Image<float>> integrals_;
  std::vector<PlaneRay> rays_;
  Cylinder rough_;
  bool shows_edge_ = false;
  double ray_spacing_mm_ = 0;
};

}  // namespace conestream
