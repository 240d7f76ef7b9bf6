#include "simulator/shape.hpp"

namespace conestream {

Shape Shape::sphere(Vec3 center, double radius_mm, double per_mm) {
  return ellipsoid(center, {radius_mm, radius_mm, radius_mm}, per_mm);
}

Shape Shape::ellipsoid(Vec3 center, Vec3 radii_mm, double per_mm, double turn_about_z_deg) {
  const auto turned = [&](Vec3 axis) { return rotated(axis, {0, 0, 1}, radians(turn_about_z_deg)); };
  return {
      Kind::ellipsoid, center, {turned({radii_mm.x, 0, 0}), turned({0, radii_mm.y, 0}), {0, 0, radii_mm.z}}, per_mm};
}

Shape Shape::cylinder(Vec3 center, Vec3 radii_mm, double per_mm) {
  return {Kind::cylinder, center, ellipsoid(center, radii_mm, per_mm).semi_axes, per_mm};
}

Shape Shape::rod(Vec3 from, Vec3 to, double radius_mm, Substance substance) {
  const Vec3 along = normalized(to - from);
  const Vec3 across = radius_mm * normalized(cross(along, std::abs(along.z) < 0.9 ? Vec3{0, 0, 1} : Vec3{1, 0, 0}));
  return {Kind::cylinder,
          (from + to) / 2,
          {across, cross(along, across), (to - from) / 2},
          natural_per_mm(substance),
          substance};
}

std::array<Vec3, 8> Shape::corners() const {
  std::array<Vec3, 8> all;
  for (int corner = 0; corner < 8; ++corner) {
    all[corner] = center;
    for (int axis = 0; axis < 3; ++axis)
      all[corner] = all[corner] + ((corner >> axis & 1) != 0 ? 1 : -1) * semi_axes[axis];
  }
  return all;
}

}  // namespace conestream
