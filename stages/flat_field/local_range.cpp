#include "stages/flat_field/local_range.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>

#include "core/support/statistics.hpp"

namespace conestream {
namespace {

/// Each pixel's tile. Tiles share out the remainder, so that none is a sliver.
std::vector<int> tiles_along(int pixels, int side) {
  const long long tiles = std::max(pixels / side, 1);
  std::vector<int> tile_of(pixels);
  for (int pixel = 0; pixel < pixels; ++pixel) tile_of[pixel] = static_cast<int>(pixel * tiles / pixels);
  return tile_of;
}

}  // namespace

LocalRange::LocalRange(const Image<float>& image, int tile_side, double share)
    : tile_columns_(tiles_along(image.columns, tile_side)), tile_rows_(tiles_along(image.rows, tile_side)) {
  Image<float> usual(tile_columns_.back() + 1, tile_rows_.back() + 1);
  tbb::parallel_for(0, usual.rows, [&](int tile_row) {
    std::vector<std::vector<float>> tiles(usual.columns);
    const auto rows = std::ranges::equal_range(tile_rows_, tile_row);
    for (auto row = rows.begin(); row != rows.end(); ++row) {
      const float* values = &image.at(0, static_cast<int>(row - tile_rows_.begin()));
      for (int column = 0; column < image.columns; ++column) tiles[tile_columns_[column]].push_back(values[column]);
    }
    std::ranges::transform(tiles, &usual.at(0, tile_row), [&](auto& tile) { return quantile(std::move(tile), share); });
  });
  low_ = high_ = usual;
  for (int row = 0; row < usual.rows; ++row) {
    for (int column = 0; column < usual.columns; ++column) {
      for (int j = std::max(row - 1, 0); j <= std::min(row + 1, usual.rows - 1); ++j) {
        for (int i = std::max(column - 1, 0); i <= std::min(column + 1, usual.columns - 1); ++i) {
          low_.at(column, row) = std::min(low_.at(column, row), usual.at(i, j));
          high_.at(column, row) = std::max(high_.at(column, row), usual.at(i, j));
        }
      }
    }
  }
}

}  // namespace conestream
