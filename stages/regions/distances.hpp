#pragma once

#include "core/mask.hpp"

namespace conestream {

/// For each voxel of `box`, the squared distance in mm to the nearest voxel of a mask in host memory. It is exact up to
/// `reach_mm`, and beyond that only more than it. The box may reach beyond the mask's grid.
Volume squared_distances(const Mask& mask, const Box& box, double reach_mm);

}  // namespace conestream
