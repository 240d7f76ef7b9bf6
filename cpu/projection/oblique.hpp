#pragma once

#include <span>

#include "cpu/filter/filtered_views.hpp"
#include "cpu/projection/voxel_columns.hpp"
#include "stages/projection/view_rays.hpp"

/// Projection and backprojection for any views. Every sample takes gathers, so they are several times slower than
/// those for upright ones.
namespace conestream::cpu {

void project_oblique(const VoxelColumns& volume, const ViewGroup& group, const ProjectionStack& stack);

/// Adds the first of `views`, one for each of `rays`, to the sum.
void backproject_oblique(const FilteredViews& views, std::span<const ViewRays> rays, const Volume& sum);

}  // namespace conestream::cpu
