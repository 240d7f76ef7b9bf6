#pragma once

#include "core/geometry/vec3.hpp"

namespace conestream {

/// How the values through a slab's thickness become one pixel.
enum class SlabMode { mean, maximum };

enum class Interpolation { linear, nearest };

/// A picture that lies anywhere in the world, at any angle.
struct PicturePlane {
  Vec3 center;                         ///< The picture's middle.
  Vec3 right{1, 0, 0}, down{0, 1, 0};  ///< Unit vectors at a right angle.
  double pixel_mm = 1;
  int columns = 512, rows = 512;
  double thickness_mm = 0;  ///< Half of it lies on either side of the plane.
  SlabMode slab = SlabMode::mean;
  Interpolation interpolation = Interpolation::linear;
};

}  // namespace conestream
