#pragma once

#include <functional>
#include <vector>

#include "stages/frames/field_outline.hpp"

namespace conestream {

/// Minus the logarithm of the transmission around a point of a picture, or NaN where that is not known.
using Darkness = std::function<float(PanelPoint)>;

/// A walk from the rim of the field to its middle, and the step out of a shade that it met, if any.
struct ShadeRay {
  PanelPoint start;
  bool has_edge = false;
  PanelPoint edge;     ///< Where a quarter of the beam passes.
  float penumbra = 0;  ///< How many pixels further in all of it passes.
};

/// The mean of `value` over the four pixels around a point, without those that are not finite.
template <class Function>
float mean_around(PanelPoint point, int columns, int rows, const Function& value) {
  const int left = static_cast<int>(point.x + 1) - 1, top = static_cast<int>(point.y + 1) - 1;
  float sum = 0, count = 0;
  for (int corner = 0; corner < 4; ++corner) {
    const float one = value(clamp_index(top + corner / 2, rows) * columns + clamp_index(left + corner % 2, columns));
    if (!std::isfinite(one)) continue;
    sum += one;
    count += 1;
  }
  return count > 0 ? sum / count : NAN;
}

/// Rays from all round the field, in order. It returns none, after a short look, if a picture has no sharp shade.
std::vector<ShadeRay> trace_shade_edges(const Darkness& darkness, const FieldOutline& field);

}  // namespace conestream
