#pragma once

#include <cmath>

#include "core/support/host_device.hpp"
#include "stages/filter/interpolation.hpp"

namespace conestream {

/// One row of a panel, or one column of a transposed panel. Beyond its ends, the end pixels repeat.
struct PixelLine {
  const float* pixels = nullptr;
  int stride = 1, length = 0;

  CONESTREAM_HD float at(int index) const { return pixels[clamp_index(index, length) * stride]; }

  CONESTREAM_HD float sum(int first, int end) const {
    float total = 0;
    for (int index = first; index < end; ++index) total += at(index);
    return total;
  }

  /// The integral between any two places, where pixel `i` reaches from `i` to `i + 1`. The running sum of the pixels is
  /// interpolated with the cubic kernel, since the ramp filter would turn the steps of a plainer rule into rings.
  CONESTREAM_HD float integral(float from, float to) const {
    const float first = floorf(from), end = floorf(to);
    return sum(static_cast<int>(first), static_cast<int>(end)) + part_of(static_cast<int>(end), to - end) -
           part_of(static_cast<int>(first), from - first);
  }

  /// The integral over the first `fraction` of a pixel.
  CONESTREAM_HD float part_of(int index, float fraction) const {
    float weights[4];
    cubic_weights(fraction, weights);
    return (weights[2] + weights[3]) * at(index) - weights[0] * at(index - 1) + weights[3] * at(index + 1);
  }
};

/// The patch of real pixels whose mean is one virtual pixel. It is a parallelogram: two sides follow the panel's lines
/// and two follow z, so a rolled panel does not blur a thick slice sideways. Lengths are in real pixels.
struct PixelAverage {
  bool is_used = false;
  bool is_transposed = false;  ///< The panel's lines are its columns.
  bool is_whole = false;       ///< On each line, the patch covers exactly `width` whole pixels.
  float height = 1, width = 1;
  float shear = 0;  ///< How far the patch moves along the lines, from one line to the next.
  /// A voxel that is longer one way than the other widens the patch in views that see it from the side.
  float long_side = 0, long_side_per_column = 0;

  CONESTREAM_HD float width_at(int virtual_column) const {
    const float shadow = long_side + long_side_per_column * virtual_column;
    return sqrtf(width * width + shadow * shadow);
  }

  CONESTREAM_HD float around(ImageView image, float column, float row, int virtual_column) const {
    const float along = is_transposed ? row : column, across = is_transposed ? column : row;
    const int lines = is_transposed ? image.columns : image.rows, length = is_transposed ? image.rows : image.columns;
    const int line_stride = is_transposed ? 1 : image.columns, stride = is_transposed ? image.columns : 1;
    const float reach = (height + 1) / 2, full_width = is_whole ? width : width_at(virtual_column);
    const float start = along + (1 - full_width) / 2;
    const int first = static_cast<int>(rintf(start)), end = first + static_cast<int>(width);
    const int last_line = static_cast<int>(ceilf(across + reach)) - 1;
    float total = 0;
    for (int index = static_cast<int>(floorf(across - reach)) + 1; index <= last_line; ++index) {
      const PixelLine line{image.pixels + clamp_index(index, lines) * line_stride, stride, length};
      const float distance = index - across, from = start + shear * distance;
      const float share = fminf(reach - fabsf(distance), 1);
      total += share * (is_whole ? line.sum(first, end) : line.integral(from, from + full_width));
    }
    return total / (height * full_width);
  }
};

}  // namespace conestream
