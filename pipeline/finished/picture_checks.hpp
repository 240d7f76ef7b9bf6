#pragma once

#include "core/geometry/camera.hpp"
#include "core/geometry/grid.hpp"
#include "core/geometry/picture_plane.hpp"

/// Each of these throws an InputError that names what is wrong with the picture that is asked for.
namespace conestream {

constexpr int kLargestPicture = 4096;  ///< Columns or rows.

struct PictureSize {
  int columns = 0, rows = 0;
};

PictureSize checked_size(const Grid& grid, int axis, int index);
PictureSize checked_size(const Grid& grid, const PicturePlane& plane);
PictureSize checked_size(const Camera& camera);

}  // namespace conestream
