#pragma once

#include <array>
#include <functional>

#include "core/volume.hpp"

namespace conestream {

/// Corners in the world, anticlockwise as seen from outside.
using Triangle = std::array<Vec3, 3>;

/// Marching cubes around the non-zero voxels of a uint8 volume in host memory. The surface passes midway between
/// voxels, and is closed, at the volume's edge too: each side of a triangle is shared with exactly one other.
void trace_surface(const Volume& mask, const std::function<void(const Triangle&)>& take);

}  // namespace conestream
