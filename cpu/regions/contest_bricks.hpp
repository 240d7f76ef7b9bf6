#pragma once

#include <functional>

#include "stages/regions/tolls.hpp"

/// The inner loop of the contest, compiled for each instruction set.
namespace conestream::cpu {

void settle_brick(const Arena& arena, const Steps& steps, Slot slot, const std::function<void(Slot)>& wake);

}  // namespace conestream::cpu
