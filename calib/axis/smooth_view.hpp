#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/image.hpp"

namespace conestream {

/// A view's line integrals, smoothed so that they can be sampled at every second pixel. They are kept in 16 bits,
/// which halves both their memory and the loads that interpolation needs.
struct SmoothView {
  Image<std::uint16_t> levels;  ///< Only their differences have a meaning.
  float per_level = 0;          ///< The line integral by which two neighbouring levels differ.

  explicit SmoothView(Image<float> integrals);
};

/// The view binned by each of the factors. Line integrals that came from intensities are averaged as intensities
/// again, so that a dead or starved pixel counts for no more than its share.
std::vector<SmoothView> binned_views(const Image<float>& integrals, std::span<const int> factors,
                                     bool were_intensities);

}  // namespace conestream
