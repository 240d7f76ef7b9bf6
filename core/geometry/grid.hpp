#pragma once

#include <array>
#include <cstddef>

#include "core/geometry/vec3.hpp"

namespace conestream {

/// Where a volume's voxels lie in the world (LPS). The first index is the fastest in memory.
struct Grid {
  std::array<int, 3> size{};
  Vec3 origin;                                                    ///< The centre of voxel (0, 0, 0).
  std::array<Vec3, 3> step{Vec3{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};  ///< To the next voxel along each index.

  /// A grid along the world's axes.
  static Grid centered(std::array<int, 3> size, Vec3 voxel_mm, Vec3 center_mm = {}) {
    Grid grid{size, {}, {Vec3{voxel_mm.x, 0, 0}, {0, voxel_mm.y, 0}, {0, 0, voxel_mm.z}}};
    grid.origin = center_mm - grid.center();
    return grid;
  }

  std::size_t voxel_count() const { return static_cast<std::size_t>(size[0]) * size[1] * size[2]; }
  std::size_t offset(int i, int j, int k) const { return (static_cast<std::size_t>(k) * size[1] + j) * size[0] + i; }
  Vec3 voxel_mm() const { return {norm(step[0]), norm(step[1]), norm(step[2])}; }
  Vec3 position(double i, double j, double k) const { return origin + i * step[0] + j * step[1] + k * step[2]; }
  Vec3 center() const { return position((size[0] - 1) / 2.0, (size[1] - 1) / 2.0, (size[2] - 1) / 2.0); }
  Vec3 index_of(Vec3 point) const { return coordinates(point - origin, step[0], step[1], step[2]); }
  bool operator==(const Grid&) const = default;
};

}  // namespace conestream
