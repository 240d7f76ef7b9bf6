#pragma once

#include "cpu/projection/voxel_columns.hpp"
#include "stages/projection/view_rays.hpp"

namespace conestream::cpu {

/// Joseph's method. It sets the pixels of the group's views, which must be upright.
void project_upright(const VoxelColumns& volume, const ViewGroup& group, const ProjectionStack& stack);

}  // namespace conestream::cpu
