#pragma once

#include <vector>

#include "core/image.hpp"

namespace conestream {

/// What is usual near each pixel: the range of a quantile over the pixel's tile and the eight tiles around it.
/// A slope or a step in the image widens the range, so that neither makes a pixel stand out.
class LocalRange {
 public:
  LocalRange(const Image<float>& image, int tile_side, double share = 0.5);

  float low(int column, int row) const { return low_.at(tile_columns_[column], tile_rows_[row]); }
  float high(int column, int row) const { return high_.at(tile_columns_[column], tile_rows_[row]); }

 private:
  std::vector<int> tile_columns_, tile_rows_;
  Image<float> low_, high_;
};

}  // namespace conestream
