#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "io/images/frame_order.hpp"

namespace conestream {

struct FrameFiles {
  std::vector<std::filesystem::path> paths;
  bool is_order_certain = false;
};

/// The pictures of a folder that form its series of frames. Darks, flats and stray pictures beside a series are left
/// out. `angles` are given for a scan, whose order matters. Throws an InputError if there is no series, or if which one
/// or its order is in doubt.
FrameFiles list_frame_files(const std::filesystem::path& folder, const std::optional<ViewAngles>& angles = {});

}  // namespace conestream
