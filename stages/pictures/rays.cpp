#include "stages/pictures/rays.hpp"

namespace conestream {

Rays::Rays(const Camera& camera, const Grid& grid) {
  const Vec3 right = in_indices(camera.right(), grid), up = in_indices(camera.up(), grid);
  const Vec3 forward = in_indices(camera.forward(), grid);
  for (int axis = 0; axis < 3; ++axis) {
    if (std::abs(forward[axis]) > std::abs(forward[main_axis])) main_axis = axis;
    depth_mm[axis] = static_cast<float>(dot(grid.step[axis], camera.forward()));
  }
  right_up_and_forward = {to_float3(right), to_float3(up), to_float3(forward)};
  step = to_float3(forward / std::abs(forward[main_axis]));

  const double diagonal_mm = norm(grid.position(grid.size[0], grid.size[1], grid.size[2]) - grid.origin);
  const double pixel_mm = diagonal_mm / (camera.zoom * std::min(camera.columns, camera.rows));
  const Vec3 across = pixel_mm * right, down = -pixel_mm * up;
  const auto on_first_plane = [&](Vec3 a) { return to_float3(a - a[main_axis] * (forward / forward[main_axis])); };
  corner = on_first_plane(grid.index_of(camera.center.value_or(grid.center())) - (camera.columns - 1) / 2.0 * across -
                          (camera.rows - 1) / 2.0 * down);
  column_step = on_first_plane(across);
  row_step = on_first_plane(down);

  if (!camera.clip) return;
  const Vec3 normal = normalized(camera.clip->normal);
  clip_normal = to_float3({dot(normal, grid.step[0]), dot(normal, grid.step[1]), dot(normal, grid.step[2])});
  clip_limit = static_cast<float>(dot(normal, camera.clip->point - grid.origin));
}

}  // namespace conestream
