#pragma once

#include <cstdint>
#include <memory>

#include "core/geometry/camera.hpp"
#include "core/image.hpp"
#include "core/region.hpp"
#include "core/volume.hpp"

namespace conestream {

/// A float32 volume whose voxels are shown as `scale * voxel + offset`.
struct ScaledVolume {
  Volume volume;
  double scale = 1, offset = 0;
};

/// Makes pictures where each volume or mask lies, so that only pictures leave the GPU. There it has a stream of its
/// own, and has finished with its input when it returns. Any thread may call it.
/// An axis, index or camera that makes no sense gets an InputError.
class Renderer {
 public:
  static constexpr int kLargestPicture = 4096;  ///< A camera's columns or rows.

  Renderer();
  ~Renderer();

  /// The voxels whose index along `axis` (0, 1 or 2) is `index`, a pixel each. Columns follow the lower of the other
  /// two axes and rows the higher, both from index 0: nothing is flipped.
  Image<float> slice(const ScaledVolume& source, int axis, int index);

  /// The same pixels of a mask: 1 in it, and 0 elsewhere.
  Image<std::uint8_t> slice(const Mask& mask, int axis, int index);

  /// The highest value along each ray, or NaN where it misses the volume. Row 0 is the top.
  Image<float> maximum_intensity(const ScaledVolume& source, const Camera& camera);

  /// The brightness of the region's lit surface from 1 to 255, or 0 where the ray misses it.
  /// It lies exactly over maximum_intensity() of the same camera.
  Image<std::uint8_t> shaded(const Region& region, const Camera& camera);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace conestream
