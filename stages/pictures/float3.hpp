#pragma once

#include <array>
#include <cstdint>

#include "core/geometry/grid.hpp"
#include "core/support/host_device.hpp"

namespace conestream {

/// A place or a step in voxel indices, or a colour.
using Float3 = std::array<float, 3>;

inline Float3 to_float3(Vec3 a) { return {static_cast<float>(a.x), static_cast<float>(a.y), static_cast<float>(a.z)}; }

/// A step in the world, as one in the grid's indices.
inline Vec3 in_indices(Vec3 mm, const Grid& grid) { return coordinates(mm, grid.step[0], grid.step[1], grid.step[2]); }

CONESTREAM_HD float dot(Float3 a, Float3 b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }
CONESTREAM_HD Float3 moved(Float3 from, float steps, Float3 step) {
  return {from[0] + steps * step[0], from[1] + steps * step[1], from[2] + steps * step[2]};
}

/// NaN gives `least`.
CONESTREAM_HD float clamped(float value, float least, float most) {
  const float above = value > least ? value : least;
  return above < most ? above : most;
}

/// Each of the 256 levels stands for an equal part of 0 to 1.
CONESTREAM_HD std::uint8_t to_byte(float share) { return static_cast<std::uint8_t>(clamped(256 * share, 0, 255)); }

}  // namespace conestream
