#include "simulator/voxel_phantom.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <cmath>

#include "core/mask.hpp"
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

std::optional<VoxelPhantom> VoxelPhantom::mapped(const std::function<float(float)>& function) const {
  const Volume volume = Volume::zeros(grid, PixelType::float32);
  const std::span<float> values = volume.voxels<float>();
  tbb::parallel_for(0, grid.size[1], [&](int j) {
    for (int k = 0; k < grid.size[2]; ++k) {
      for (int i = 0; i < grid.size[0]; ++i) values[grid.offset(i, j, k)] = function(voxels_->column(i, j)[k]);
    }
  });
  if (std::ranges::all_of(values, [](float value) { return value == 0; })) return std::nullopt;
  return VoxelPhantom(volume);
}

Image<float> VoxelPhantom::project(const Pose& pose, int columns, int rows) const {
  Image<float> integrals(columns, rows);
  const ProjectionStack stack{
      columns, rows, {pose}, Location::host, {std::shared_ptr<void>(), integrals.pixels.data()}};
  cpu::project(*voxels_, grid, stack, stack.all_views());
  return integrals;
}

}  // namespace conestream
