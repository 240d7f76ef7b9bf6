#pragma once

#include <filesystem>

#include "core/volume.hpp"

namespace conestream {

/// NIfTI, NRRD or MetaImage, by the extension. Voxels keep their type, and NaN stays NaN.
Volume read_volume(const std::filesystem::path& path);

/// Throws an InputError unless write_volume() knows the extension and can write there. Call it before long work.
void check_volume_path(const std::filesystem::path& path);

/// Writes a volume in host memory, and replaces the file atomically.
void write_volume(const std::filesystem::path& path, const Volume& volume);

}  // namespace conestream
