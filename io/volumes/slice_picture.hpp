#pragma once

#include <cstdint>
#include <filesystem>

#include "core/image.hpp"
#include "core/volume.hpp"

namespace conestream {

/// The middle axial, coronal and sagittal slices of a volume in host memory, side by side at one scale, as a
/// radiologist reads them. Black and white are the slices' 1st and 99.8th percentile.
Image<std::uint8_t> slice_picture(const Volume& volume);

/// Writes that picture beside a volume's file, as NAME.png, and returns its path.
std::filesystem::path write_slice_picture(const std::filesystem::path& volume_path, const Volume& volume);

}  // namespace conestream
