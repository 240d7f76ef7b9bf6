#pragma once

#include <cstddef>

#include "core/mask.hpp"
#include "core/support/min_max.hpp"
#include "stages/filter/interpolation.hpp"

namespace conestream {

/// The two neighbours of a place along one axis, and how far it is from the first. Beyond an end, the end repeats.
struct Between {
  int low, high;
  float share;

  CONESTREAM_HD Between(float place, int count) {
    const auto last = static_cast<float>(count - 1);
    const float inside = place > 0 ? (place < last ? place : last) : 0;
    low = static_cast<int>(inside);
    high = low + 1 < count ? low + 1 : low;
    share = inside - static_cast<float>(low);
  }
};

CONESTREAM_HD float unit_clamped(float value) { return lesser(greater(value, 0), 1); }
CONESTREAM_HD float mix(float from, float to, float share) { return from + share * (to - from); }

/// The floats of a volume, or of a stack by column, row and view. Without data it stands for an array that is absent.
struct Elements {
  float* data = nullptr;
  Index3 size{};

  CONESTREAM_HD bool exists() const { return data != nullptr; }

  CONESTREAM_HD float& operator()(int i, int j, int k) const {
    return data[(static_cast<std::size_t>(k) * size[1] + j) * size[0] + i];
  }

  /// Beyond an edge, the edge repeats.
  CONESTREAM_HD float nearest(int i, int j, int k) const {
    return (*this)(clamp_index(i, size[0]), clamp_index(j, size[1]), clamp_index(k, size[2]));
  }

  CONESTREAM_HD float bilinear(Between x, Between y, int k) const {
    const Elements& at = *this;
    return mix(mix(at(x.low, y.low, k), at(x.high, y.low, k), x.share),
               mix(at(x.low, y.high, k), at(x.high, y.high, k), x.share), y.share);
  }

  /// For smooth views that cover the same panel as a stack of another size. Absent ones give 0.
  CONESTREAM_HD float stretched(int column, int row, int view, const Index3& to_size) const {
    if (!exists()) return 0;
    return bilinear({(column + 0.5F) * size[0] / to_size[0] - 0.5F, size[0]},
                    {(row + 0.5F) * size[1] / to_size[1] - 0.5F, size[1]}, view);
  }

  CONESTREAM_HD float trilinear(float i, float j, float k) const {
    const Between x(i, size[0]), y(j, size[1]), z(k, size[2]);
    return mix(bilinear(x, y, z.low), bilinear(x, y, z.high), z.share);
  }
};

}  // namespace conestream
