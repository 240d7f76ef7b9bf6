#pragma once

#include <memory>

#include "cpu/projection/voxel_columns.hpp"
#include "stages/projection/projector.hpp"

namespace conestream::cpu {

std::unique_ptr<Projector> make_projector();

/// Its projection, for a volume that is stored once and used often. Several threads may call this at once.
void project(const VoxelColumns& volume, const Grid& grid, const ProjectionStack& stack, Views views);

}  // namespace conestream::cpu
