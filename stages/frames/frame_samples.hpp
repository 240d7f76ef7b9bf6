#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace conestream {

/// A lattice of a picture's values: enough to tell what kind of picture it is, whatever its size.
class FrameSamples {
 public:
  /// `value` takes a pixel's index, and gives NaN for one to skip.
  template <class Function>
  FrameSamples(int columns, int rows, const Function& value) : middle_(value(rows / 2 * columns + columns / 2)) {
    constexpr int kPerSide = 40;
    for (int j = 0; j < kPerSide; ++j) {
      for (int i = 0; i < kPerSide; ++i) {
        const int pixel = (2 * j + 1) * rows / (2 * kPerSide) * columns + (2 * i + 1) * (columns - 1) / (2 * kPerSide);
        const float here = value(pixel), next = value(pixel + 1);
        if (std::isfinite(here)) values_.push_back(here);
        if (std::isfinite(next - here)) steps_.push_back(std::abs(next - here));
      }
    }
    std::ranges::sort(values_);
  }

  float middle() const { return middle_; }

  float quantile(double fraction) const {
    return values_.empty() ? 0 : values_[static_cast<std::size_t>(fraction * static_cast<double>(values_.size() - 1))];
  }

  /// Whether most neighbours are far closer than the whole range, as in a shadow and unlike in noise.
  bool has_structure() const {
    const float range = quantile(0.99) - quantile(0.01);
    return 4 * std::ranges::count_if(steps_, [=](float step) { return step < range / 10; }) > 3 * std::ssize(steps_);
  }

 private:
  float middle_;
  std::vector<float> values_, steps_;
};

}  // namespace conestream
