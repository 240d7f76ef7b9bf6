#include "stages/pictures/rays.hpp"

namespace conestream {
namespace {

Float3 rounded(Vec3 a) { return {static_cast<float>(a.x), static_cast<float>(a.y), static_cast<float>(a.z)}; }

}  // namespace

Rays::Rays(const Camera& camera, const Grid& grid) {
  const auto in_indices = [&](Vec3 mm) { return coordinates(mm, grid.step[0], grid.step[1], grid.step[2]); };
  const Vec3 right = in_indices(camera.right()), up = in_indices(camera.up()), forward = in_indices(camera.forward());
  for (int axis = 0; axis < 3; ++axis) {
    if (std::abs(forward[axis]) > std::abs(forward[main_axis])) main_axis = axis;
    depth_mm[axis] = static_cast<float>(dot(grid.step[axis], camera.forward()));
  }
  right_up_and_forward = {rounded(right), rounded(up), rounded(forward)};
  step = rounded(forward / std::abs(forward[main_axis]));

  const double diagonal_mm = norm(grid.position(grid.size[0], grid.size[1], grid.size[2]) - grid.origin);
  const double pixel_mm = diagonal_mm / (camera.zoom * std::min(camera.columns, camera.rows));
  const Vec3 across = pixel_mm * right, down = -pixel_mm * up;
  const auto on_first_plane = [&](Vec3 a) { return rounded(a - a[main_axis] * (forward / forward[main_axis])); };
  corner = on_first_plane(grid.index_of(grid.center()) - (camera.columns - 1) / 2.0 * across -
                          (camera.rows - 1) / 2.0 * down);
  column_step = on_first_plane(across);
  row_step = on_first_plane(down);
}

}  // namespace conestream
