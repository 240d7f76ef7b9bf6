#pragma once

#include "core/support/host_device.hpp"

namespace conestream {

/// Sums over one view's pixels that say how well it fits, and what change of pose would make it fit better.
///
/// They are the products of nine pictures, two at a time. The first six say how the predicted view changes with a shift
/// in mm and a turn in radians. A flattened volume has too little contrast and too sharp or too soft edges, and neither
/// must pass for motion, so the next two say how the view changes with those. The last is the residual.
struct ViewSums {
  static constexpr int kShift = 0, kTurn = 3, kContrast = 6, kSharpness = 7, kResidual = 8, kPictures = 9;
  static constexpr int kPoseTerms = kContrast, kUnknowns = kResidual, kProducts = kPictures * (kPictures + 1) / 2;

  // Two more sums follow the products.
  static constexpr int kSharedResidual = kProducts;  ///< The residual times the next view's, whose noise is another.
  static constexpr int kDetail = kProducts + 1;      ///< The square of the predicted detail.
  static constexpr int kCount = kProducts + 2;

  float values[kCount] = {};

  /// `first` is at least `second`.
  CONESTREAM_HD static constexpr int index_of(int first, int second) { return first * (first + 1) / 2 + second; }
  double product(int first, int second) const { return values[index_of(first, second)]; }
};

}  // namespace conestream
