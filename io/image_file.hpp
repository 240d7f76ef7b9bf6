#pragma once

#include <filesystem>

#include "core/frame.hpp"

namespace conestream {

/// One grey TIFF or PNG picture.
Frame read_image(const std::filesystem::path& path);

/// Writes TIFF or PNG, by the extension, and replaces the file atomically.
void write_image(const std::filesystem::path& path, const Frame& frame);

}  // namespace conestream
