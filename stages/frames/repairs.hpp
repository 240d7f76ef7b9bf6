#pragma once

#include <vector>

#include "core/image.hpp"
#include "stages/frames/line_integrals.hpp"

namespace conestream {

/// One Repair for each bad pixel, in row-major order. It interpolates linearly between the nearest good pixels along
/// the row, the column and both diagonals, and favours short spans, so it fills clusters and lines as well.
std::vector<Repair> plan_repairs(const Image<std::uint8_t>& bad);

}  // namespace conestream
