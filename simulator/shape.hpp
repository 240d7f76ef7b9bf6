#pragma once

#include <array>
#include <optional>
#include <vector>

#include "core/geometry/pose.hpp"
#include "core/image.hpp"
#include "simulator/voxel_phantom.hpp"

namespace conestream {

/// The unit ball, or the unit cylinder from -1 to 1 along its third axis, stretched onto three semi-axes.
struct Shape {
  enum class Kind { ellipsoid, cylinder };

  Kind kind = Kind::ellipsoid;
  Vec3 center;
  std::array<Vec3, 3> semi_axes;  ///< They need not be perpendicular.
  double per_mm = 0;              ///< Added to the attenuation of whatever else is there.

  static Shape sphere(Vec3 center, double radius_mm, double per_mm);
  static Shape ellipsoid(Vec3 center, Vec3 radii_mm, double per_mm, double turn_about_z_deg = 0);
  /// Along z. The third radius is half its length.
  static Shape cylinder(Vec3 center, Vec3 radii_mm, double per_mm);

  /// The vector in the coordinates of the unit ball or cylinder.
  Vec3 to_unit(Vec3 vector) const { return coordinates(vector, semi_axes[0], semi_axes[1], semi_axes[2]); }
  bool contains(Vec3 point) const;
};

/// An object to scan. It must lie between the source and the detector.
struct Phantom {
  std::vector<Shape> shapes;
  std::optional<VoxelPhantom> voxels;  ///< Shapes add to them, as screws do to a patient.

  Phantom& add(const Shape& shape);

  /// The true attenuation per mm.
  double attenuation_at(Vec3 point) const;

  /// The phantom turned about an axis through the origin, then shifted.
  Phantom moved(Vec3 shift_mm, Vec3 axis = {0, 0, 1}, double angle_deg = 0) const;

  /// The line integral from the source to the centre of each pixel. That of the shapes is exact.
  Image<float> project(const Pose& pose, int columns, int rows) const;
};

}  // namespace conestream
