#pragma once

#include <algorithm>

#include "core/geometry/pose.hpp"
#include "core/setup/fwd.hpp"

namespace conestream {

/// Unit vectors at a source: along its path, to the axis, and along the axis.
struct SourceAxes {
  Vec3 tangent, inward, up;

  Vec3 components(Vec3 ray) const { return {dot(ray, tangent), dot(ray, inward), dot(ray, up)}; }
};

/// The circle that best describes the source's path.
struct Orbit {
  Vec3 center;
  Vec3 axis{0, 0, 1};
  double radius = 0;

  double height_of(Vec3 point) const { return dot(point - center, axis); }
  Vec3 from_axis(Vec3 point) const { return point - center - height_of(point) * axis; }
  double distance_to(Vec3 point) const { return std::hypot(norm(from_axis(point)) - radius, height_of(point)); }
  double tilt_deg() const { return degrees(std::asin(std::min(std::hypot(axis.x, axis.y), 1.0))); }
  double angle_deg_of(Vec3 source) const;
  Vec3 source_at(double angle_deg) const;
  SourceAxes axes_at(Vec3 source) const;
  Pose turned(const Pose& pose, double angle_deg) const;
};

/// Throws an InputError if the sources are far from a circle about z.
Orbit fit_orbit(const Geometry& geometry);

}  // namespace conestream
