#pragma once

#include <cmath>

#include "core/support/host_device.hpp"

namespace conestream {

/// A linear function of a pixel's column and row.
struct PixelFunction {
  float x = 0, y = 0, constant = 0;

  CONESTREAM_HD float operator()(float column, float row) const { return x * column + (y * row + constant); }
};

struct ImageView {
  const float* pixels = nullptr;
  int columns = 0, rows = 0;
};

/// Columns or rows, with both ends included.
struct Span {
  int first = 0, last = -1;

  CONESTREAM_HD int size() const { return last - first + 1; }
  CONESTREAM_HD bool contains(int index) const { return index >= first && index <= last; }
};

CONESTREAM_HD int clamp_index(int index, int count) { return index < 0 ? 0 : index < count ? index : count - 1; }

/// Keys' cubic kernel with a = -1/2, for the four pixels around `fraction`.
CONESTREAM_HD void cubic_weights(float fraction, float (&weights)[4]) {
  const float rest = 1 - fraction, bulge = -0.5F * fraction * rest;
  weights[0] = bulge * rest;
  weights[3] = bulge * fraction;
  weights[1] = rest - 2 * weights[0] + weights[3];
  weights[2] = fraction - 2 * weights[3] + weights[0];
}

/// Beyond the image, its edge pixels repeat.
CONESTREAM_HD float cubic_sample(ImageView image, float column, float row) {
  const float whole_column = floorf(column), whole_row = floorf(row);
  float across[4], down[4];
  cubic_weights(column - whole_column, across);
  cubic_weights(row - whole_row, down);
  int columns[4];
  for (int i = 0; i < 4; ++i) columns[i] = clamp_index(static_cast<int>(whole_column) + i - 1, image.columns);
  float sum = 0;
  for (int j = 0; j < 4; ++j) {
    const float* line = image.pixels + clamp_index(static_cast<int>(whole_row) + j - 1, image.rows) * image.columns;
    sum += down[j] * (across[0] * line[columns[0]] + across[1] * line[columns[1]] + across[2] * line[columns[2]] +
                      across[3] * line[columns[3]]);
  }
  return sum;
}

}  // namespace conestream
