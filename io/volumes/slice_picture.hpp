#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

#include "core/image.hpp"
#include "core/volume.hpp"

namespace conestream {

/// The values that a picture shows as black and as white.
struct GreyWindow {
  float black = 0, white = 1;
};

/// The 1st and 99.8th percentile of a volume's three middle slices.
GreyWindow grey_window(const Volume& volume);

/// The middle axial, coronal and sagittal slices of a volume in host memory, side by side at one scale, as a
/// radiologist reads them. By default they have the volume's own window.
Image<std::uint8_t> slice_picture(const Volume& volume, std::optional<GreyWindow> window = {});

/// Writes that picture beside a volume's file, as NAME.png, and returns its path.
std::filesystem::path write_slice_picture(const std::filesystem::path& volume_path, const Volume& volume,
                                          std::optional<GreyWindow> window = {});

}  // namespace conestream
