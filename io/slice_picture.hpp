#pragma once

#include <filesystem>

#include "core/volume.hpp"

namespace conestream {

/// Writes a PNG of the three middle slices of a volume in host memory, beside its file, and returns the PNG's path.
std::filesystem::path write_slice_picture(const std::filesystem::path& volume_path, const Volume& volume);

}  // namespace conestream
