#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "core/geometry/pose.hpp"
#include "core/image.hpp"
#include "core/volume.hpp"

namespace conestream {

namespace cpu {
class VoxelColumns;
}

/// An object given by voxels, such as a patient's CT. Copies share the voxels, and each has a place of its own.
class VoxelPhantom {
 public:
  Grid grid;  ///< Any but its size may change.

  /// From attenuation per mm, as floats in host memory.
  explicit VoxelPhantom(const Volume& per_mm);

  /// That of the nearest voxel, or 0 outside.
  double attenuation_at(Vec3 point) const;

  /// With each voxel's value put through a function, or nothing if that leaves only zeros.
  std::optional<VoxelPhantom> mapped(const std::function<float(float)>& function) const;

  /// By the CPU back end's projector. Any thread may ask.
  Image<float> project(const Pose& pose, int columns, int rows) const;

 private:
  std::shared_ptr<const cpu::VoxelColumns> voxels_;
};

}  // namespace conestream
