#pragma once

#include <optional>

#include "core/geometry/vec3.hpp"

namespace conestream {

/// Takes away all that lies on the side to which its normal points.
struct ClippingPlane {
  Vec3 point, normal;
};

/// A parallel view of a volume. The defaults face a patient's front, with the head up.
struct Camera {
  double azimuth_deg = 0;    ///< About z. At 0 the camera is on the -y side, and at 90 on the +x side.
  double elevation_deg = 0;  ///< At 90 the camera is on the +z side.
  double zoom = 1;           ///< At 1 the volume's diagonal spans the picture's shorter side.
  int columns = 512, rows = 512;
  std::optional<Vec3> center;  ///< What lies in the picture's middle. By default the volume's centre.
  std::optional<ClippingPlane> clip;

  /// Unit directions in the world, for orientation letters too.
  Vec3 right() const { return rotated({1, 0, 0}, {0, 0, 1}, radians(azimuth_deg)); }
  Vec3 up() const { return rotated({0, 0, 1}, right(), -radians(elevation_deg)); }
  Vec3 forward() const { return cross(up(), right()); }
};

}  // namespace conestream
