#pragma once

#include <span>

#include "stages/regions/tolls.hpp"

/// The CPU's loops for the steps of that name in RegionBackend.
namespace conestream::cpu {

Slot number_bricks(const Arena& arena);

DepthCounts survey_valleys(const Volume& volume, const Arena& arena);

void keep_won(const Arena& arena, float usual_depth, const Steps& steps, std::span<const Index3> seeds,
              std::span<const Index3> rivals);

}  // namespace conestream::cpu
