#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "core/geometry/camera.hpp"
#include "core/geometry/picture_plane.hpp"
#include "core/image.hpp"
#include "core/region.hpp"
#include "core/rgb.hpp"
#include "core/volume.hpp"

namespace conestream {

/// A float32 volume whose voxels are shown as `scale * voxel + offset`.
struct ScaledVolume {
  Volume volume;
  double scale = 1, offset = 0;
};

struct TintedRegion {
  Region region;
  Rgb colour;
};

/// What a volume rendering shows.
struct Scene {
  enum class Preset {
    bone,   ///< Bone is opaque, so metal shows only where it is outside the bone.
    metal,  ///< Bone is like glass, and metal shows through it.
  };

  Preset preset = Preset::bone;
  std::optional<double> threshold_hu;  ///< Where bone begins.
  std::vector<TintedRegion> regions;   ///< On the volume's grid, and where the volume lies.
};

/// Makes pictures where each volume or mask lies, so that only pictures leave the GPU. There it has a stream of its
/// own, and has finished with its input when it returns. Any thread may call it.
/// An axis, index, plane or camera that makes no sense gets an InputError.
class Renderer {
 public:
  Renderer();
  ~Renderer();

  /// The voxels whose index along `axis` (0, 1 or 2) is `index`, a pixel each. Columns follow the lower of the other
  /// two axes and rows the higher, both from index 0: nothing is flipped.
  Image<float> slice(const ScaledVolume& source, int axis, int index);

  /// The same pixels of a mask: 1 in it, and 0 elsewhere.
  Image<std::uint8_t> slice(const Mask& mask, int axis, int index);

  /// The values on any plane, or NaN beside the volume.
  Image<float> slice(const ScaledVolume& source, const PicturePlane& plane);

  /// The same pixels of a mask: from 0 outside it to 255 inside.
  Image<std::uint8_t> slice(const Mask& mask, const PicturePlane& plane);

  /// The highest value along each ray, or NaN where it misses the volume. Row 0 is the top.
  Image<float> maximum_intensity(const ScaledVolume& source, const Camera& camera);

  /// The brightness of the region's lit surface from 1 to 255, or 0 where the ray misses it.
  /// It lies exactly over maximum_intensity() of the same camera.
  Image<std::uint8_t> shaded(const Region& region, const Camera& camera);

  /// Bone, metal and regions in colour, on black. The values must be Hounsfield units, and must never change, for
  /// what is learnt of the last few volumes is kept.
  Image<Rgb> rendering(const ScaledVolume& source, const Camera& camera, const Scene& scene);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace conestream
