#include "pipeline/finished/renderer.hpp"

#include <cmath>
#include <mutex>

#include "core/error.hpp"
#include "cpu/pictures/painter.hpp"
#include "gpu/device.hpp"
#include "gpu/pictures/painter.hpp"
#include "stages/pictures/pictures.hpp"

namespace conestream {
namespace {

constexpr double kLeastZoom = 0.01, kMostZoom = 100;

struct PictureSize {
  int columns = 0, rows = 0;
};

PictureSize checked_size(const Grid& grid, int axis, int index) {
  if (axis < 0 || axis > 2) throw InputError("a slice's axis must be 0, 1 or 2, not {}", axis);
  if (index < 0 || index >= grid.size[axis]) {
    throw InputError("there is no slice {} along axis {}: they are 0 to {}", index, axis, grid.size[axis] - 1);
  }
  return {grid.size[axis == 0 ? 1 : 0], grid.size[axis == 2 ? 1 : 2]};
}

PictureSize checked_size(const Camera& camera) {
  if (std::min(camera.columns, camera.rows) < 1 || std::max(camera.columns, camera.rows) > Renderer::kLargestPicture) {
    throw InputError("a picture's sides must be 1 to {} pixels, not {}x{}", Renderer::kLargestPicture, camera.columns,
                     camera.rows);
  }
  if (!(camera.zoom >= kLeastZoom && camera.zoom <= kMostZoom)) {
    throw InputError("the zoom must be from {} to {}, not {}", kLeastZoom, kMostZoom, camera.zoom);
  }
  if (!std::isfinite(norm(camera.forward()))) throw InputError("the camera's azimuth and elevation must be finite");
  return {camera.columns, camera.rows};
}

Voxels<float> voxels_of(const ScaledVolume& source) {
  if (source.volume.type != PixelType::float32) {
    throw Error("only float32 volumes can be rendered, not {}", name_of(source.volume.type));
  }
  return Voxels<float>(source.volume);
}

ValueScale scale_of(const ScaledVolume& source) {
  return {static_cast<float>(source.scale), static_cast<float>(source.offset)};
}

}  // namespace

struct Renderer::State {
  std::mutex mutex;
  std::shared_ptr<gpu::Painter> painter;  ///< Not a unique_ptr: a build without CUDA has no destructor to call.

  template <class Picture>
  auto paint(Location location, PictureSize size, const Picture& picture) {
    Image<decltype(picture(0, 0))> image(size.columns, size.rows);
    if constexpr (gpu::kBuilt) {
      if (location == Location::gpu) {
        const std::scoped_lock lock(mutex);
        if (!painter) painter = std::make_shared<gpu::Painter>();
        painter->paint(picture, image);
        return image;
      }
    }
    cpu::paint(picture, image);
    return image;
  }
};

Renderer::Renderer() : state_(std::make_unique<State>()) {}
Renderer::~Renderer() = default;

Image<float> Renderer::slice(const ScaledVolume& source, int axis, int index) {
  const PictureSize size = checked_size(source.volume.grid, axis, index);
  return state_->paint(source.volume.location, size, ValueSlice{voxels_of(source), scale_of(source), {axis, index}});
}

Image<std::uint8_t> Renderer::slice(const Mask& mask, int axis, int index) {
  const PictureSize size = checked_size(mask.grid, axis, index);
  return state_->paint(mask.location, size, MaskSlice{mask.layout, mask.words(), {axis, index}});
}

Image<float> Renderer::maximum_intensity(const ScaledVolume& source, const Camera& camera) {
  const PictureSize size = checked_size(camera);
  const Grid& grid = source.volume.grid;
  return state_->paint(source.volume.location, size,
                       MaximumIntensity{voxels_of(source), scale_of(source), Box::around(grid), {camera, grid}});
}

Image<std::uint8_t> Renderer::shaded(const Region& region, const Camera& camera) {
  const PictureSize size = checked_size(camera);
  const Mask& mask = region.mask;
  return state_->paint(mask.location, size,
                       ShadedSurface{mask.layout, mask.words(), region.bounds, {camera, mask.grid}});
}

}  // namespace conestream
