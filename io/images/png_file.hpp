#pragma once

#include <filesystem>
#include <string>

#include "core/frame.hpp"
#include "core/rgb.hpp"

namespace conestream {

/// The stored values, with no gamma applied.
Frame read_png(const std::filesystem::path& path);

/// The bytes of a PNG file, compressed for speed. A frame must be uint8 or uint16.
std::string encode_png(const Frame& frame);
std::string encode_png(const Image<Rgb>& picture);

}  // namespace conestream
