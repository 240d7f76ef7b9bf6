#pragma once

#include <filesystem>

#include "core/frame.hpp"
#include "io/images/png_file.hpp"

namespace conestream {

bool has_tiff_extension(const std::filesystem::path& path);

/// Writes TIFF or PNG, by the extension, and replaces the file atomically.
void write_image(const std::filesystem::path& path, const Frame& frame);

/// Writes a colour PNG, and replaces the file atomically.
void write_image(const std::filesystem::path& path, const Image<Rgb>& picture);

}  // namespace conestream
