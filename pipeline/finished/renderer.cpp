#include "pipeline/finished/renderer.hpp"

#include <algorithm>
#include <deque>
#include <mutex>

#include "core/error.hpp"
#include "cpu/pictures/painter.hpp"
#include "gpu/device.hpp"
#include "gpu/pictures/painter.hpp"
#include "pipeline/finished/picture_checks.hpp"
#include "stages/pictures/maximum_intensity.hpp"
#include "stages/pictures/slices.hpp"
#include "stages/pictures/volume_rendering.hpp"

namespace conestream {
namespace {

constexpr std::size_t kBrickSetsKept = 4;

ValueField field_of(const ScaledVolume& source) {
  if (source.volume.type != PixelType::float32) {
    throw Error("only float32 volumes can be rendered, not {}", name_of(source.volume.type));
  }
  const ValueScale value{static_cast<float>(source.scale), static_cast<float>(source.offset)};
  return {Voxels<float>(source.volume), value, Box::around(source.volume.grid)};
}

MaskField field_of(const Mask& mask) { return {mask.layout, mask.words()}; }

Look look_of(const Scene& scene) {
  const double threshold = scene.threshold_hu.value_or(Look::kUsualThreshold);
  if (!(threshold > -1000 && threshold < Look::kMetal)) {
    throw InputError("'threshold' must be between -1000 and {} HU, not {}", Look::kMetal, threshold);
  }
  return {static_cast<float>(threshold), scene.preset == Scene::Preset::metal};
}

void add_regions(const std::vector<TintedRegion>& regions, const Volume& volume, VolumeRendering& picture) {
  if (regions.size() > picture.regions.size()) {
    throw InputError("a picture can show {} regions, not {}", picture.regions.size(), regions.size());
  }
  for (const auto& [region, colour] : regions) {
    if (region.mask.grid != volume.grid || region.mask.location != volume.location) {
      throw InputError("a region was grown on another volume than the one to be shown");
    }
    const Float3 tint{colour.red / 255.0F, colour.green / 255.0F, colour.blue / 255.0F};
    picture.regions[picture.region_count++] = {{field_of(region.mask), region.bounds}, tint};
  }
}

}  // namespace

struct Renderer::State {
  struct BrickSet {
    std::weak_ptr<void> voxels;
    Volume maxima;
  };

  std::mutex painting;
  std::shared_ptr<gpu::Painter> painter;  ///< Not a unique_ptr: a build without CUDA has no destructor to call.
  std::mutex finding_bricks;
  std::deque<BrickSet> brick_sets;

  template <class Picture>
  auto paint(Location location, PictureSize size, const Picture& picture) {
    Image<decltype(picture(0, 0))> image(size.columns, size.rows);
    if constexpr (gpu::kBuilt) {
      if (location == Location::gpu) {
        const std::scoped_lock lock(painting);
        if (!painter) painter = std::make_shared<gpu::Painter>();
        painter->paint(picture, image);
        return image;
      }
    }
    cpu::paint(picture, image);
    return image;
  }

  /// They lie where the volume does.
  Volume brick_maxima(const Volume& volume) {
    const std::scoped_lock lock(finding_bricks);
    for (const auto& [voxels, maxima] : brick_sets) {
      if (voxels.lock() == volume.data) return maxima;
    }
    const Box box = Box::around(volume.grid);
    const Index3 counts = brick_counts(box);
    const BrickMaxima picture{Voxels<float>(volume), box, counts[1]};
    Volume maxima = Volume::zeros({.size = counts}, PixelType::float32);
    std::ranges::copy(paint(volume.location, {counts[0], counts[1] * counts[2]}, picture).pixels,
                      maxima.voxels<float>().begin());
    if constexpr (gpu::kBuilt) {
      if (volume.location == Location::gpu) maxima = gpu::upload(maxima);
    }
    if (brick_sets.size() == kBrickSetsKept) brick_sets.pop_front();
    brick_sets.push_back({volume.data, maxima});
    return maxima;
  }
};

Renderer::Renderer() : state_(std::make_unique<State>()) {}
Renderer::~Renderer() = default;

Image<float> Renderer::slice(const ScaledVolume& source, int axis, int index) {
  const PictureSize size = checked_size(source.volume.grid, axis, index);
  return state_->paint(source.volume.location, size, ValueSlice{field_of(source), {axis, index}});
}

Image<std::uint8_t> Renderer::slice(const Mask& mask, int axis, int index) {
  const PictureSize size = checked_size(mask.grid, axis, index);
  return state_->paint(mask.location, size, MaskSlice{field_of(mask), {axis, index}});
}

Image<float> Renderer::slice(const ScaledVolume& source, const PicturePlane& plane) {
  const PictureSize size = checked_size(source.volume.grid, plane);
  return state_->paint(source.volume.location, size, ObliqueSlice{field_of(source), {plane, source.volume.grid}});
}

Image<std::uint8_t> Renderer::slice(const Mask& mask, const PicturePlane& plane) {
  const PictureSize size = checked_size(mask.grid, plane);
  const ObliqueMaskSlice picture{field_of(mask), Box::around(mask.grid), {plane, mask.grid}};
  return state_->paint(mask.location, size, picture);
}

Image<float> Renderer::maximum_intensity(const ScaledVolume& source, const Camera& camera) {
  const PictureSize size = checked_size(camera);
  return state_->paint(source.volume.location, size, MaximumIntensity{field_of(source), {camera, source.volume.grid}});
}

Image<std::uint8_t> Renderer::shaded(const Region& region, const Camera& camera) {
  const PictureSize size = checked_size(camera);
  const Mask& mask = region.mask;
  return state_->paint(mask.location, size, ShadedSurface{{field_of(mask), region.bounds}, {camera, mask.grid}});
}

Image<Rgb> Renderer::rendering(const ScaledVolume& source, const Camera& camera, const Scene& scene) {
  const PictureSize size = checked_size(camera);
  const ValueField field = field_of(source);
  const Volume maxima = state_->brick_maxima(source.volume);
  VolumeRendering picture{field, {Voxels<float>(maxima)}, {camera, source.volume.grid}, look_of(scene)};
  add_regions(scene.regions, source.volume, picture);
  return state_->paint(source.volume.location, size, picture);
}

}  // namespace conestream
