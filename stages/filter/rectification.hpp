#pragma once

#include <cmath>

#include "core/support/host_device.hpp"
#include "stages/filter/interpolation.hpp"
#include "stages/filter/pixel_average.hpp"

namespace conestream {

/// Resamples a view onto the virtual detector. Both share the source, so a homography is exact.
struct Rectification {
  PixelFunction real_column, real_row, divisor;
  bool aligned = false;  ///< Virtual pixels fall on real ones, and the divisor is 1.
  float left = 0, left_slope = 0, right = 0, right_slope = 0;  ///< The panel's side edges, as columns by row.
  PixelAverage average;  ///< Takes the place of interpolation where voxels are large.

  /// Whether the panel's columns, not its rows, run across the axis.
  CONESTREAM_HD bool is_transposed() const { return fabsf(real_row.x) > fabsf(real_column.x); }

  /// The columns of a virtual row that the panel covers.
  CONESTREAM_HD Span span(int row, int virtual_columns) const {
    return {clamp_index(static_cast<int>(ceilf(left + left_slope * row - 0.5F)), virtual_columns),
            clamp_index(static_cast<int>(floorf(right + right_slope * row + 0.5F)), virtual_columns)};
  }

  CONESTREAM_HD float sample(ImageView image, int column, int row) const {
    const float x = real_column(column, row), y = real_row(column, row);
    if (aligned) {
      return image.pixels[clamp_index(static_cast<int>(lrintf(y)), image.rows) * image.columns +
                          clamp_index(static_cast<int>(lrintf(x)), image.columns)];
    }
    const float scale = 1 / divisor(column, row);
    if (average.is_used) return average.around(image, x * scale, y * scale, column);
    return cubic_sample(image, x * scale, y * scale);
  }
};

}  // namespace conestream
