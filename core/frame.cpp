#include "core/frame.hpp"

#include <algorithm>
#include <functional>

#include "core/error.hpp"

namespace conestream {

Image<float> to_image(const Frame& frame) {
  Image<float> image(frame.columns, frame.rows);
  frame.visit([&](auto pixels) { std::ranges::copy(pixels, image.pixels.begin()); });
  return image;
}

void FrameMean::add(const Frame& frame) {
  if (count_ == 0) sum_ = Image<double>(frame.columns, frame.rows);
  if (frame.columns != sum_.columns || frame.rows != sum_.rows) {
    throw InputError("a frame of {}x{} pixels cannot be averaged with frames of {}x{}", frame.columns, frame.rows,
                     sum_.columns, sum_.rows);
  }
  frame.visit([&](auto pixels) { std::ranges::transform(sum_.pixels, pixels, sum_.pixels.begin(), std::plus{}); });
  ++count_;
}

Image<float> FrameMean::mean() const {
  Image<float> mean(sum_.columns, sum_.rows);
  std::ranges::transform(sum_.pixels, mean.pixels.begin(), [&](double sum) { return sum / count_; });
  return mean;
}

}  // namespace conestream
