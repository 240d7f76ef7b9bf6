#include "simulator/voxel_phantom.hpp"

#include <cmath>

#include "cpu/projection/projector.hpp"
#include "cpu/projection/voxel_columns.hpp"

namespace conestream {

VoxelPhantom::VoxelPhantom(const Volume& per_mm) : grid(per_mm.grid) {
  const auto voxels = std::make_shared<cpu::VoxelColumns>();
  voxels->assign(per_mm);
  voxels_ = voxels;
}

double VoxelPhantom::attenuation_at(Vec3 point) const {
  const Vec3 place = grid.index_of(point);
  Index3 nearest{};
  for (int axis = 0; axis < 3; ++axis) {
    if (!(place[axis] > -0.5 && place[axis] < grid.size[axis] - 0.5)) return 0;
    nearest[axis] = static_cast<int>(std::lround(place[axis]));
  }
  return voxels_->column(nearest[0], nearest[1])[nearest[2]];
}

Image<float> VoxelPhantom::project(const Pose& pose, int columns, int rows) const {
  Image<float> integrals(columns, rows);
  const ProjectionStack stack{
      columns, rows, {pose}, Location::host, {std::shared_ptr<void>(), integrals.pixels.data()}};
  cpu::project(*voxels_, grid, stack, stack.all_views());
  return integrals;
}

}  // namespace conestream
