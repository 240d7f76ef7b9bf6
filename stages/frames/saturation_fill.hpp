#pragma once

#include <cmath>

#include "core/support/host_device.hpp"

/// Fills in saturated pixels from the body's outline.
///
/// A saturated pixel says only that its line integral is no more than a bound. Towards a rounded outline the square of
/// a line integral falls evenly to 0, so a straight line through the last measured squares gives the skin that was lost
/// and the place where air begins. Lines across the axis are filled first. Lines along it then fill what those did not
/// reach, such as the top of a head.
namespace conestream {

/// Until it is filled, a saturated pixel holds its bound as a value far below any line integral.
struct SaturationMark {
  static constexpr float kOffset = -32;

  CONESTREAM_HD static float of(float bound) { return kOffset - fmaxf(bound, 0); }
  CONESTREAM_HD static bool is_on(float value) { return value <= kOffset; }
  CONESTREAM_HD static float bound(float value) { return kOffset - value; }
};

/// A row or a column of line integrals.
struct IntegralLine {
  float* first;
  int count, stride;

  CONESTREAM_HD float& operator[](int index) const { return first[index * stride]; }
};

/// The squared line integrals beyond the last measured pixel.
struct Skin {
  float square = 0, slope = 0;

  CONESTREAM_HD float square_at(int distance) const { return square - slope * static_cast<float>(distance); }
};

/// Fits the pixels from `edge` on in the direction `inwards`, which is 1 or -1. The gap lies the other way.
CONESTREAM_HD Skin fit_skin(const IntegralLine& line, int edge, int inwards) {
  constexpr float kAir = 0.02F, kLongestShareOfLine = 0.125F;
  if (edge < 0 || edge >= line.count || line[edge] < kAir) return {};
  const int window = line.count / 96 > 5 ? line.count / 96 : 5;
  float count = 0, sum_x = 0, sum_xx = 0, sum_y = 0, sum_xy = 0;
  for (int depth = 0, index = edge; depth < window && index >= 0 && index < line.count; ++depth, index += inwards) {
    const float value = line[index], x = static_cast<float>(depth);
    if (SaturationMark::is_on(value)) continue;
    count += 1;
    sum_x += x;
    sum_xx += x * x;
    sum_y += value * value;
    sum_xy += x * value * value;
  }
  if (count < 3) return {};
  const float slope = fmaxf((count * sum_xy - sum_x * sum_y) / (count * sum_xx - sum_x * sum_x), 0);
  const float square = fmaxf((sum_y - slope * sum_x) / count, 0);
  // At a flat end the body drops below the bound at once, however level it was before.
  const float bound = SaturationMark::bound(line[edge - inwards]);
  const float least_slope = fmaxf(square - bound * bound, square / (kLongestShareOfLine * line.count));
  return {square, fmaxf(slope, least_slope)};
}

/// Fills the marked pixels that a body reaches. The last pass also turns all the others into air.
CONESTREAM_HD void fill_saturated(const IntegralLine& line, bool is_last_pass) {
  constexpr float kLeastSquare = 4e-4F;
  for (int first = 0; first < line.count; ++first) {
    if (!SaturationMark::is_on(line[first])) continue;
    int end = first + 1;
    while (end < line.count && SaturationMark::is_on(line[end])) ++end;
    const Skin before = fit_skin(line, first - 1, -1), after = fit_skin(line, end, 1);
    for (int index = first; index < end; ++index) {
      const float square = fmaxf(before.square_at(index - first + 1), after.square_at(end - index));
      if (square > kLeastSquare) {
        line[index] = fminf(sqrtf(square), SaturationMark::bound(line[index]));
      } else if (is_last_pass) {
        line[index] = 0;
      }
    }
    first = end;
  }
}

/// Runs pass 0 or 1 on one line of a view, if it has so many. In a transposed panel, columns run across the axis.
CONESTREAM_HD void fill_saturated(float* integrals, int columns, int rows, bool is_transposed, int pass, int index) {
  const bool takes_rows = (pass == 0) != is_transposed;
  if (index >= (takes_rows ? rows : columns)) return;
  fill_saturated(takes_rows ? IntegralLine{integrals + index * columns, columns, 1}
                            : IntegralLine{integrals + index, rows, columns},
                 pass == 1);
}

/// Both passes on a whole view.
inline void fill_saturated(float* integrals, int columns, int rows, bool is_transposed) {
  for (int pass = 0; pass < 2; ++pass) {
    for (int index = 0; index < columns || index < rows; ++index) {
      fill_saturated(integrals, columns, rows, is_transposed, pass, index);
    }
  }
}

}  // namespace conestream
