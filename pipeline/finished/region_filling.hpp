#pragma once

#include "core/mask.hpp"

namespace conestream {

/// Adds to a mask in host memory every voxel that a ball of this diameter cannot touch when it is rolled up from
/// outside. That closes narrow gaps, and fills the cavities behind them. `bounds` holds all of the mask.
void fill_in(const Mask& mask, const Box& bounds, double ball_mm);

}  // namespace conestream
