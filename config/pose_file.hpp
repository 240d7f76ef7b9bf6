#pragma once

#include <filesystem>
#include <vector>

#include "core/geometry/grid.hpp"
#include "core/setup/geometry.hpp"

// Files of one pose a view. They describe the upright picture, and the poses returned are for the delivered grid.
// Each throws an InputError that names a view which is degenerate or disagrees with the detector's pixel size.
namespace conestream {

std::vector<Pose> read_vectors(const std::filesystem::path& path, const Detector& detector);
std::vector<Pose> read_matrices(const std::filesystem::path& path, const Detector& detector);

/// Where the upright picture's pixels lie in RTK's detector millimetres, as x and y. RTK keeps this in the images.
Grid centered_rtk_pixels(const Detector& detector);
Geometry read_rtk(const std::filesystem::path& path, const Detector& detector, const Grid& pixels);

}  // namespace conestream
