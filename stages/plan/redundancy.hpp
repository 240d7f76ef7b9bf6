#pragma once

#include "stages/filter/ray_weights.hpp"
#include "stages/plan/measured_lines.hpp"

namespace conestream {

/// Fills in what a view's weights must know of the other rays that measure its lines.
void set_redundancy(RayWeights& weights, const Fan& fan, const Coverage& coverage, double source_deg, int sweep);

}  // namespace conestream
