#include "io/images/samples.hpp"

#include <cstring>

#include "core/error.hpp"

namespace conestream {

Samples::Samples(std::string_view name, PixelType type, std::uint32_t columns, std::uint32_t rows, int channels)
    : name_(name), frame_{type, static_cast<int>(columns), static_cast<int>(rows)}, channels_(channels) {
  if (columns == 0 || rows == 0 || columns > kMaxFrameSide || rows > kMaxFrameSide) {
    throw InputError("{} has {}x{} pixels, and a side must have 1 to {}", name, columns, rows, kMaxFrameSide);
  }
  if (channels < 1 || channels > 4) throw InputError("{} has {} values a pixel, and a frame has one", name, channels);
  bytes_.reset(new std::uint8_t[rows * row_bytes()]);
}

Frame Samples::into_grey() && {
  const std::size_t size = size_of(frame_.type);
  for (std::size_t index = 0; channels_ > 1 && index < frame_.pixel_count(); ++index) {
    const std::uint8_t* pixel = bytes_.get() + index * pixel_bytes();
    if (channels_ >= 3 && std::memcmp(pixel, pixel + size, 2 * size) != 0) {
      throw InputError("{} is a colour picture: export the detector's grey values", name_);
    }
    std::memmove(bytes_.get() + index * size, pixel, size);
  }
  frame_.pixels = std::move(bytes_);
  return std::move(frame_);
}

}  // namespace conestream
