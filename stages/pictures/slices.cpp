#include "stages/pictures/slices.hpp"

#include <algorithm>

namespace conestream {
namespace {

Vec3 normal_of(const PicturePlane& plane) { return normalized(cross(plane.right, plane.down)); }

}  // namespace

double ThickPlane::layers_needed(const PicturePlane& plane, const Grid& grid) {
  constexpr double kRounding = 1e-6;
  const double voxels_crossed = plane.thickness_mm * norm(in_indices(normal_of(plane), grid));
  return std::max(1.0, std::ceil(voxels_crossed - kRounding));
}

ThickPlane::ThickPlane(const PicturePlane& plane, const Grid& grid)
    : layers(static_cast<int>(layers_needed(plane, grid))), mode(plane.slab), interpolation(plane.interpolation) {
  // Directions that were typed with few digits are made exact, so that distances in the picture are true.
  const Vec3 normal = normal_of(plane), right = normalized(plane.right);
  const Vec3 across = in_indices(plane.pixel_mm * right, grid);
  const Vec3 down = in_indices(plane.pixel_mm * cross(normal, right), grid);
  const Vec3 through = in_indices(plane.thickness_mm / layers * normal, grid);
  const Vec3 span = (plane.columns - 1) * across + (plane.rows - 1) * down + (layers - 1) * through;
  corner = to_float3(grid.index_of(plane.center) - span / 2);
  column_step = to_float3(across);
  row_step = to_float3(down);
  layer_step = to_float3(through);
}

}  // namespace conestream
