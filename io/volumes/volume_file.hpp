#pragma once

#include <filesystem>

#include "core/volume.hpp"

namespace conestream {

bool has_volume_extension(const std::filesystem::path& path);

/// Reads only the header.
Grid read_grid(const std::filesystem::path& path);

/// NIfTI, NRRD or MetaImage, by the extension. Voxels keep their type, and NaN stays NaN.
/// A NIfTI file that states a scale gives float32, or float64 from types that float32 cannot hold.
Volume read_volume(const std::filesystem::path& path);

/// Throws an InputError unless write_volume() knows the extension and can write there. Call it before long work.
void check_volume_path(const std::filesystem::path& path);

/// Writes a volume in host memory, and replaces the file atomically.
void write_volume(const std::filesystem::path& path, const Volume& volume);

}  // namespace conestream
