#pragma once

#include <array>
#include <optional>
#include <vector>

#include "core/frame.hpp"
#include "core/setup/fwd.hpp"

namespace conestream {

/// A frame's shadow on a coarse grid, apart from its dose.
struct Thumbnail {
  static constexpr int kSide = 16;

  std::array<float, kSide * kSide> cells{};  ///< Logarithms, less their mean.
  float signal = 0;                          ///< The mean reading above the dark level.
};

Thumbnail thumbnail_of(const Frame& frame, const Detector& detector);

/// Neighbouring views look alike. If the frames are out of order, this is a view that its successor does not follow.
/// A sudden move of the object, frames without X-rays and a frozen picture are not taken for that.
std::optional<int> view_out_of_order(const std::vector<Thumbnail>& views, const Geometry& geometry);

}  // namespace conestream
