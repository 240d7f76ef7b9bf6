#pragma once

#include <cstddef>
#include <variant>

#include "core/mask.hpp"

/// Work that is done to each element of an array on its own, written once for both back ends.
///
/// A step holds pointers into volumes or stacks, and its extent(). It is called once for each (i, j, k) in that extent,
/// in any order and on many threads. To add a step, write it like these and name it in ElementStep.
namespace conestream {

/// The floats of a volume, or of a stack by column, row and view.
struct Elements {
  float* data = nullptr;
  Index3 size{};

  CONESTREAM_HD float& operator()(int i, int j, int k) const {
    return data[(static_cast<std::size_t>(k) * size[1] + j) * size[0] + i];
  }
};

struct Fill {
  Elements target;
  float value = 0;

  Index3 extent() const { return target.size; }
  CONESTREAM_HD void operator()(int i, int j, int k) const { target(i, j, k) = value; }
};

/// Each pixel of `binned` becomes the mean of a square of `views`.
struct BinPixels {
  Elements views, binned;
  int factor = 1;

  Index3 extent() const { return binned.size; }
  CONESTREAM_HD void operator()(int column, int row, int view) const {
    float sum = 0;
    for (int j = 0; j < factor; ++j) {
      for (int i = 0; i < factor; ++i) sum += views(column * factor + i, row * factor + j, view);
    }
    binned(column, row, view) = sum / static_cast<float>(factor * factor);
  }
};

/// Adds consecutive views, times a weight, to one picture.
struct AddViews {
  Elements views, sum;
  float weight = 1;

  Index3 extent() const { return sum.size; }
  CONESTREAM_HD void operator()(int column, int row, int) const {
    float total = 0;
    for (int view = 0; view < views.size[2]; ++view) total += views(column, row, view);
    sum(column, row, 0) += weight * total;
  }
};

struct SubtractFromViews {
  Elements views, picture;

  Index3 extent() const { return views.size; }
  CONESTREAM_HD void operator()(int column, int row, int view) const {
    views(column, row, view) -= picture(column, row, 0);
  }
};

using ElementStep = std::variant<Fill, BinPixels, AddViews, SubtractFromViews>;

}  // namespace conestream
