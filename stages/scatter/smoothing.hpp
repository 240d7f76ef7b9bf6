#pragma once

#include <array>

#include "stages/scatter/scene.hpp"

namespace conestream::scatter {

/// The panel's bins, row after row.
using Bins = std::array<float, kBins>;

void add_to(Bins& sum, float weight, const Bins& part);

/// Makes a smooth picture of noisy bins, by fitting parabolas to their logarithm around each pixel. That keeps peaks,
/// and slopes at the panel's edges.
class Smoothing {
 public:
  static constexpr int kPixelsAcross = 48;

  /// `width` is the standard deviation of the fit's Gaussian weights, as a share of the panel's side.
  explicit Smoothing(double width);

  void apply(const Bins& bins, float* picture) const;

 private:
  std::array<std::array<float, kPixelsAcross>, kBinsAcross> weights_{};  // Of each bin in each pixel, along one side.
};

}  // namespace conestream::scatter
