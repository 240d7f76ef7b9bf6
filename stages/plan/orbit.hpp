#pragma once

#include <algorithm>

#include "core/geometry/pose.hpp"
#include "core/setup/fwd.hpp"

namespace conestream {

class Findings;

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
  double stray_mm = 0, lift_mm = 0;  ///< The furthest that a source is from it: in all, and along the axis.

  double height_of(Vec3 point) const { return dot(point - center, axis); }
  Vec3 from_axis(Vec3 point) const { return point - center - height_of(point) * axis; }
  double distance_to(Vec3 point) const { return std::hypot(norm(from_axis(point)) - radius, height_of(point)); }
  double tilt_deg() const { return degrees(std::asin(std::min(std::hypot(axis.x, axis.y), 1.0))); }
  /// Whether the tilt is more than a scanner has by mistake.
  bool is_tilted() const;
  double angle_deg_of(Vec3 source) const;
  Vec3 source_at(double angle_deg) const;
  SourceAxes axes_at(Vec3 source) const;
  Pose turned(const Pose& pose, double angle_deg) const;
};

/// Throws an InputError if the sources are so far from a circle about z that FDK is not even roughly right.
Orbit fit_orbit(const Geometry& geometry);

/// Degrades the quick volume of an orbit that is tilted, or that is no good circle.
void report_orbit(const Orbit& orbit, Findings& findings);

}  // namespace conestream
