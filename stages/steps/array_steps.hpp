#pragma once

#include <cmath>

#include "stages/steps/elements.hpp"

/// Steps that make sense for any array.
namespace conestream {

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

/// `target` may be either of the two.
struct WeightedSum {
  Elements target;
  float first_weight = 1;
  Elements first;
  float second_weight = 1;
  Elements second;

  Index3 extent() const { return target.size; }
  CONESTREAM_HD void operator()(int i, int j, int k) const {
    target(i, j, k) = first_weight * first(i, j, k) + second_weight * second(i, j, k);
  }
};

struct Multiply {
  Elements target, factors;

  Index3 extent() const { return target.size; }
  CONESTREAM_HD void operator()(int i, int j, int k) const { target(i, j, k) *= factors(i, j, k); }
};

/// A symmetric filter along one axis.
struct FilterAlong {
  static constexpr int kMostReach = 24;

  Elements from, to;
  int axis = 0, reach = 0;
  float weights[kMostReach + 1] = {};  ///< By distance.

  Index3 extent() const { return to.size; }
  CONESTREAM_HD void operator()(int i, int j, int k) const {
    const int place = axis == 0 ? i : axis == 1 ? j : k;
    const int room = (axis == 0 ? from.size[0] : axis == 1 ? from.size[1] : from.size[2]) - 1 - place;
    const std::ptrdiff_t stride = axis == 0 ? 1 : axis == 1 ? from.size[0] : from.size[0] * from.size[1];
    const float* const middle = &from(i, j, k);
    float sum = weights[0] * middle[0];
    for (int away = 1; away <= reach; ++away) {
      const int before = away < place ? away : place, after = away < room ? away : room;
      sum += weights[away] * (middle[-before * stride] + middle[after * stride]);
    }
    to(i, j, k) = sum;
  }
};

/// Interpolates `from` at `first + index * pitch` along each axis.
struct Resample {
  Elements from, to;
  float first[3] = {}, pitch[3] = {};

  Index3 extent() const { return to.size; }
  CONESTREAM_HD void operator()(int i, int j, int k) const {
    to(i, j, k) = from.trilinear(first[0] + pitch[0] * i, first[1] + pitch[1] * j, first[2] + pitch[2] * k);
  }
};

/// Each pixel of `to` becomes the mean of its area in `from`. Both divide the same panel evenly.
struct ShrinkViews {
  Elements from, to;
  bool averages_transmission = false;  ///< As a larger pixel would. Otherwise it averages the line integrals.

  Index3 extent() const { return to.size; }
  CONESTREAM_HD void operator()(int column, int row, int view) const {
    const float width = static_cast<float>(from.size[0]) / to.size[0];
    const float height = static_cast<float>(from.size[1]) / to.size[1];
    const float left = column * width, top = row * height;
    const float level = from(static_cast<int>(left), static_cast<int>(top), view);
    float sum = 0, area = 0;
    for (int j = static_cast<int>(top); j < top + height && j < from.size[1]; ++j) {
      for (int i = static_cast<int>(left); i < left + width && i < from.size[0]; ++i) {
        const float share = overlap(i, left, width) * overlap(j, top, height), above = from(i, j, view) - level;
        sum += share * (averages_transmission ? expf(-above) : above);
        area += share;
      }
    }
    to(column, row, view) = level + (averages_transmission ? -logf(sum / area) : sum / area);
  }

  CONESTREAM_HD static float overlap(int pixel, float first, float length) {
    return lesser(pixel + 1.0F, first + length) - greater(static_cast<float>(pixel), first);
  }
};

/// Takes every so many elements along each axis, for statistics on the host.
struct TakeSamples {
  Elements from, samples;
  Index3 stride{};

  Index3 extent() const { return samples.size; }
  CONESTREAM_HD void operator()(int i, int j, int k) const {
    samples(i, j, k) =
        from(i * stride[0] + stride[0] / 2, j * stride[1] + stride[1] / 2, k * stride[2] + stride[2] / 2);
  }
};

}  // namespace conestream
