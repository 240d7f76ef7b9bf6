#pragma once

#include <cstdint>
#include <filesystem>

#include "core/volume.hpp"

namespace conestream {

/// Throws an InputError unless the name ends in .stl and can be written. Call it before long work.
void check_stl_path(const std::filesystem::path& path);

/// Writes the closed surface around the non-zero voxels of a uint8 volume in host memory, as binary STL in world
/// millimetres (LPS) with its normals outward. Replaces the file atomically, and returns the number of triangles.
std::uint32_t write_stl(const std::filesystem::path& path, const Volume& mask);

}  // namespace conestream
