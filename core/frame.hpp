#pragma once

#include <memory>
#include <span>
#include <utility>

#include "core/image.hpp"
#include "core/pixel_type.hpp"

namespace conestream {

/// One exposure as the detector delivered it. Copies share the pixels, which never change.
struct Frame {
  PixelType type = PixelType::uint16;
  int columns = 0, rows = 0;
  std::shared_ptr<const void> pixels;  ///< Row-major, and aligned for their type.

  std::size_t pixel_count() const { return static_cast<std::size_t>(columns) * rows; }
  std::size_t bytes() const { return pixel_count() * size_of(type); }

  /// Calls `function` with the pixels as a span of their own type.
  template <class Function>
  decltype(auto) visit(Function&& function) const {
    return visit_pixel_type(type, [&]<class T>(T) {
      return function(std::span<const T>(static_cast<const T*>(pixels.get()), pixel_count()));
    });
  }
};

template <class T>
Frame to_frame(Image<T> image) {
  const auto owner = std::make_shared<Image<T>>(std::move(image));
  return {pixel_type_of(T{}), owner->columns, owner->rows, {owner, owner->pixels.data()}};
}

Image<float> to_image(const Frame& frame);

/// The running mean of frames of one size.
class FrameMean {
 public:
  void add(const Frame& frame);
  int count() const { return count_; }
  Image<float> mean() const;

 private:
  Image<double> sum_;
  int count_ = 0;
};

}  // namespace conestream
