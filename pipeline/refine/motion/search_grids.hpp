#pragma once

#include "pipeline/refine/body/whole_body.hpp"

namespace conestream {

/// The grids on which motion is sought. The first is the coarse body's without the air round it, and each of the others
/// has voxels of half the size, for as long as the finest views are finer still.
std::vector<Grid> search_grids(Operators& operators, const ScanShape& shape, const MeasuredViews& finest,
                               const WholeBody& body);

}  // namespace conestream
