#pragma once

#include <array>

#include "core/geometry/vec3.hpp"
#include "simulator/substance.hpp"

namespace conestream {

/// The unit ball, or the unit cylinder from -1 to 1 along its third axis, stretched onto three semi-axes.
struct Shape {
  enum class Kind { ellipsoid, cylinder };

  Kind kind = Kind::ellipsoid;
  Vec3 center;
  std::array<Vec3, 3> semi_axes;  ///< They need not be perpendicular.
  double per_mm = 0;
  Substance substance = Substance::water;  ///< It counts only in a scanner with a stated beam.

  static Shape sphere(Vec3 center, double radius_mm, double per_mm);
  static Shape ellipsoid(Vec3 center, Vec3 radii_mm, double per_mm, double turn_about_z_deg = 0);
  /// Along z. The third radius is half its length.
  static Shape cylinder(Vec3 center, Vec3 radii_mm, double per_mm);
  /// A round cylinder with square ends, at the substance's natural density.
  static Shape rod(Vec3 from, Vec3 to, double radius_mm, Substance substance);

  /// The same shape and attenuation, of another substance.
  Shape of(Substance other) const { return {kind, center, semi_axes, per_mm, other}; }

  /// The vector in the coordinates of the unit ball or cylinder.
  Vec3 to_unit(Vec3 vector) const { return coordinates(vector, semi_axes[0], semi_axes[1], semi_axes[2]); }
  bool contains_unit(Vec3 at) const {
    return kind == Kind::ellipsoid ? dot(at, at) <= 1 : at.x * at.x + at.y * at.y <= 1 && std::abs(at.z) <= 1;
  }
  bool contains(Vec3 point) const { return contains_unit(to_unit(point - center)); }

  /// Of a box around it.
  std::array<Vec3, 8> corners() const;
};

}  // namespace conestream
