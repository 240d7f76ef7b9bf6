#pragma once

#include <filesystem>

#include "core/volume.hpp"

// What io/volumes/volume_file.hpp chooses between. The writers are not atomic.
namespace conestream {

Grid read_nifti_grid(const std::filesystem::path& path);
Volume read_nifti(const std::filesystem::path& path);
void write_nifti(const std::filesystem::path& path, const Volume& volume);

/// NRRD and MetaImage.
Grid read_itk_grid(const std::filesystem::path& path);
Volume read_itk(const std::filesystem::path& path);
void write_itk(const std::filesystem::path& path, const Volume& volume);

/// The most that NIfTI-1 can state.
constexpr int kMaxFileSide = 32767;

/// Throws an InputError unless a header's grid has a sensible size and spans space.
void check_file_grid(const std::filesystem::path& path, const Grid& grid);

}  // namespace conestream
