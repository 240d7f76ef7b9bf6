#pragma once

#include "stages/scatter/scene.hpp"

namespace conestream::scatter {

/// How much of the panel the tube shines on, and where.
struct LitArea {
  double share = 0;
  Window bounds;
};

LitArea lit_area(const OpenField& lit, int columns, int rows);

}  // namespace conestream::scatter
