#pragma once

#include <cstddef>

#include "core/volume.hpp"

namespace conestream {

/// The least number of voxels along each axis that must become one, for the volume to fit into `most_bytes`.
int coarsening_to_fit(const Volume& volume, std::size_t most_bytes);

/// The means of cubes of `factor` voxels a side, each at its cube's centre. Voxels that fill no cube are left out.
Volume coarser(const Volume& volume, int factor);

}  // namespace conestream
