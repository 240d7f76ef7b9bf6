#pragma once

#include <span>
#include <vector>

#include "core/geometry/grid.hpp"
#include "stages/plan/orbit.hpp"
#include "stages/projection/field_of_view.hpp"

namespace conestream {

/// The points on one side of a plane.
struct HalfSpace {
  Vec3 normal;  ///< Points inwards.
  double offset = 0;

  static HalfSpace through(Vec3 point, Vec3 normal) { return {normal, -dot(normal, point)}; }

  double depth_of(Vec3 point) const { return dot(normal, point) + offset; }
  bool operator==(const HalfSpace&) const = default;
};

/// The places along a line, from `low` to `high`. It is empty if `low` is the greater.
struct Stretch {
  double low = 0, high = 0;
};

/// The multiples of `direction` from `point` that lie in all the half-spaces.
Stretch stretch_within(std::span<const HalfSpace> bounds, Vec3 point, Vec3 direction);

/// What many half-spaces have in common, described by the few of them that matter, to about 0.1% of its size.
class ConvexBody {
 public:
  /// The body counts as empty unless the orbit's axis passes through it.
  ConvexBody(std::span<const HalfSpace> bounds, const Orbit& orbit);

  bool empty() const { return faces_.empty(); }
  const std::vector<HalfSpace>& faces() const { return faces_; }
  bool contains(Vec3 point) const;

  /// The middle of its stretch of the axis.
  Vec3 center() const { return center_; }
  /// Its least width through the center, at right angles to the axis.
  double width_mm() const;
  /// No point of it is further from the axis.
  double outer_radius_mm() const { return outer_radius_mm_; }

  FieldOfView in_voxels(const Grid& grid) const;

 private:
  Orbit orbit_;
  Vec3 center_;
  std::vector<HalfSpace> faces_;  ///< The most important come first.
  double outer_radius_mm_ = 0;
};

}  // namespace conestream
