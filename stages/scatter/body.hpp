#pragma once

#include <cstdint>
#include <vector>

#include "core/volume.hpp"
#include "stages/scatter/cross_sections.hpp"

namespace conestream::scatter {

/// The body as photons see it: a box with a corner at the origin, in millimetres along the grid's axes. A layer of
/// empty voxels surrounds the box, so that rounding cannot lead outside the array.
struct Body {
  const std::int32_t* voxels = nullptr;  ///< The value is in the low 16 bits, and the hardness in the high ones.
  int row_stride = 0, slice_stride = 0, voxel_count = 0;
  Float3 size_mm, voxels_per_mm;
  Attenuation unit;     ///< Of the voxels' two numbers, per mm.
  Attenuation typical;  ///< The mean of the voxels, each weighed by its value.

  CONESTREAM_HD float typical_per_mm(const Level& level) const {
    return typical.value * level.attenuation.value + typical.hardness * level.attenuation.hardness;
  }

  CONESTREAM_HD static int value_of(std::int32_t voxel) { return voxel & 0xffff; }
  CONESTREAM_HD static int hardness_of(std::int32_t voxel) { return voxel >> 16; }

  /// The whole parts of the result are the indices of the point's voxel.
  CONESTREAM_HD Float3 in_voxels(Float3 point) const { return point * voxels_per_mm + Float3{1, 1, 1}; }
  CONESTREAM_HD int offset(int i, int j, int k) const { return i + j * row_stride + k * slice_stride; }

  /// How far a line runs from `from` until it is past the box. It is negative if that lies behind.
  CONESTREAM_HD float distance_to_exit(Float3 from, Float3 direction) const {
    return lesser(lesser(distance_to_wall(from.x, direction.x, size_mm.x),  //
                         distance_to_wall(from.y, direction.y, size_mm.y)),
                  distance_to_wall(from.z, direction.z, size_mm.z));
  }

 private:
  CONESTREAM_HD static float distance_to_wall(float from, float direction, float size) {
    return (direction > 0 ? size - from : from) / greater(fabsf(direction), 1e-12F);
  }
};

/// Owns a Body's voxels, which are a volume's without the air around them.
class PackedBody {
 public:
  explicit PackedBody(const Volume& volume);

  bool is_empty() const { return voxels_.empty(); }
  const std::vector<std::int32_t>& voxels() const { return voxels_; }
  const Body& body() const { return body_; }

  /// The voxels of the box, without the layer around it, and where they lie in the world.
  const Grid& grid() const { return grid_; }
  Vec3 from_world(Vec3 point) const;

 private:
  Grid grid_;
  std::vector<std::int32_t> voxels_;
  Body body_;
};

}  // namespace conestream::scatter
