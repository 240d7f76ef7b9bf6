#pragma once

#include "core/geometry/vec3.hpp"

namespace conestream {

/// One ball of a geometry phantom.
struct Bead {
  Vec3 center;
  double diameter_mm = 0;
};

}  // namespace conestream
