#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include "core/frame.hpp"

namespace conestream {

constexpr int kMaxFrameSide = 16384;

/// A picture being decoded: rows of pixels whose one to four channels lie side by side.
class Samples {
 public:
  /// `name` is for messages, and must outlive this. Throws an InputError if the size is over the limit.
  Samples(std::string_view name, PixelType type, std::uint32_t columns, std::uint32_t rows, int channels);

  std::size_t pixel_bytes() const { return channels_ * size_of(frame_.type); }
  std::size_t row_bytes() const { return frame_.columns * pixel_bytes(); }
  std::uint8_t* row(std::size_t index) const { return bytes_.get() + index * row_bytes(); }

  /// Drops alpha, and takes equal red, green and blue for grey. Throws an InputError for real colour.
  Frame into_grey() &&;

 private:
  std::string_view name_;
  Frame frame_;
  int channels_;
  std::shared_ptr<std::uint8_t[]> bytes_;
};

}  // namespace conestream
