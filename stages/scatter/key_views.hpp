#pragma once

#include <array>
#include <span>
#include <vector>

#include "core/geometry/grid.hpp"
#include "core/geometry/pose.hpp"
#include "stages/scatter/lit_area.hpp"

/// Scatter changes slowly from view to view, so photons are followed for a few key views and the rest are blends of
/// those. Views are compared by their poses and lit fields alone, so any orbit in any order will do.
namespace conestream::scatter {

/// A view as a point in a space where a turn of the scanner about the body moves it by that angle, in radians.
using Traits = std::array<double, 18>;

Traits traits_of(const Pose& pose, const LitArea& lit, const Grid& body);

/// The numbers of views such that every view is within `reach` of one of them, unless that takes more than 256.
std::vector<int> choose_keys(std::span<const Traits> views, double reach);

struct KeyShare {
  int key = 0;
  float weight = 0;
};

/// The blend of the nearest keys that best predicts a view, by kriging. `noise` is a key's, relative to its scatter.
std::vector<KeyShare> blend_for(const Traits& view, std::span<const Traits> keys, double noise);

}  // namespace conestream::scatter
