#include "pipeline/finished/picture_checks.hpp"

#include <algorithm>
#include <cmath>
#include <string_view>

#include "core/error.hpp"
#include "stages/pictures/slices.hpp"

namespace conestream {
namespace {

constexpr double kLeastZoom = 0.01, kMostZoom = 100;
constexpr double kFarthestMm = 1e6, kLeastPixelMm = 1e-6, kMostPixelMm = 1000;
constexpr double kMostLayers = 4096, kMostSamples = 1 << 29;
constexpr double kTypingError = 0.01;  // Directions with two decimals pass.

PictureSize checked_sides(int columns, int rows) {
  if (std::min(columns, rows) < 1 || std::max(columns, rows) > kLargestPicture) {
    throw InputError("a picture's sides must be 1 to {} pixels, not {}x{}", kLargestPicture, columns, rows);
  }
  return {columns, rows};
}

void check_point(Vec3 point, std::string_view name) {
  if (!(norm(point) <= kFarthestMm)) throw InputError("'{}' must be within {:.0f} mm of the origin", name, kFarthestMm);
}

void check_direction(Vec3 direction, std::string_view name) {
  if (!(std::abs(norm(direction) - 1) <= kTypingError)) {
    throw InputError("'{}' must be a unit vector, but its length is {:.4g}", name, norm(direction));
  }
}

}  // namespace

PictureSize checked_size(const Grid& grid, int axis, int index) {
  if (axis < 0 || axis > 2) throw InputError("a slice's axis must be 0, 1 or 2, not {}", axis);
  if (index < 0 || index >= grid.size[axis]) {
    throw InputError("there is no slice {} along axis {}: they are 0 to {}", index, axis, grid.size[axis] - 1);
  }
  return {grid.size[axis == 0 ? 1 : 0], grid.size[axis == 2 ? 1 : 2]};
}

PictureSize checked_size(const Grid& grid, const PicturePlane& plane) {
  const PictureSize size = checked_sides(plane.columns, plane.rows);
  check_point(plane.center, "center");
  check_direction(plane.right, "right");
  check_direction(plane.down, "down");
  if (const double cosine = dot(normalized(plane.right), normalized(plane.down)); std::abs(cosine) > 2 * kTypingError) {
    throw InputError("'right' and 'down' must be at a right angle, not at {:.1f} degrees",
                     degrees(std::acos(std::clamp(cosine, -1.0, 1.0))));
  }
  if (!(plane.pixel_mm >= kLeastPixelMm && plane.pixel_mm <= kMostPixelMm)) {
    throw InputError("'pixel_mm' must be from {} to {}, not {}", kLeastPixelMm, kMostPixelMm, plane.pixel_mm);
  }
  if (!(plane.thickness_mm >= 0)) throw InputError("'thickness_mm' must be 0 or more, not {}", plane.thickness_mm);
  const double most_layers = std::min(kMostLayers, std::floor(kMostSamples / size.columns / size.rows));
  if (const double layers = ThickPlane::layers_needed(plane, grid); layers > most_layers) {
    throw InputError("'thickness_mm' spans {:.6g} voxels, and a picture of {}x{} may span {:.0f}", layers, size.columns,
                     size.rows, most_layers);
  }
  return size;
}

PictureSize checked_size(const Camera& camera) {
  if (!(camera.zoom >= kLeastZoom && camera.zoom <= kMostZoom)) {
    throw InputError("the zoom must be from {} to {}, not {}", kLeastZoom, kMostZoom, camera.zoom);
  }
  if (!std::isfinite(norm(camera.forward()))) throw InputError("the camera's azimuth and elevation must be finite");
  if (camera.center) check_point(*camera.center, "center");
  if (camera.clip) {
    check_point(camera.clip->point, "clip_point");
    check_direction(camera.clip->normal, "clip_normal");
  }
  return checked_sides(camera.columns, camera.rows);
}

}  // namespace conestream
