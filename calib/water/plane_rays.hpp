#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <vector>

#include "core/image.hpp"
#include "stages/plan/orbit.hpp"

namespace conestream {

/// A ray in the orbit's plane, and what it measured.
struct PlaneRay {
  Vec3 across;    ///< At right angles to the ray, in the orbit's plane.
  double offset;  ///< From the axis, along `across`.
  double integral;
  int sector;  ///< Of the scan.
  int column, row;

  double distance_from(Vec3 center) const { return offset - dot(center, across); }
};

/// Those of one view that the collimator leaves open.
std::vector<PlaneRay> plane_rays(const Image<float>& integrals, const Pose& pose, const Orbit& orbit, int sector);

/// The shadow of a cylinder along the axis. A chord's square falls with the square of its distance from the centre.
/// Hardening adds higher powers.
struct SmoothProfile {
  static constexpr int kTerms = 3;
  /// A ray with less than this share of the largest integral passes so near the edge that the wall matters.
  static constexpr double kThinnest = 0.5;

  Vec3 center;  ///< From the orbit's.
  double unit_mm = 1;
  std::array<double, kTerms> terms{};

  double at(double distance_mm) const {
    const double square = std::pow(distance_mm / unit_mm, 2);
    return std::sqrt(std::max(terms[0] + square * (terms[1] + square * terms[2]), 0.0));
  }
  double miss(const PlaneRay& ray) const { return ray.integral - at(ray.distance_from(center)); }
};

/// Nothing if the shadow does not fall off from a middle.
std::optional<SmoothProfile> fit_smooth_profile(const std::vector<PlaneRay>& rays);

}  // namespace conestream
