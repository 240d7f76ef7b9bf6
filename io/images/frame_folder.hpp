#pragma once

#include <filesystem>
#include <vector>

namespace conestream {

/// The pictures of a folder that form its series of frames, in natural order. Darks, flats and stray pictures beside
/// a series are left out. Throws an InputError if there is no series, or if which one or its order is in doubt.
std::vector<std::filesystem::path> list_frame_files(const std::filesystem::path& folder);

}  // namespace conestream
