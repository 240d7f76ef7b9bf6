#pragma once

#include <memory>
#include <span>

#include "core/geometry/grid.hpp"
#include "core/pixel_type.hpp"

namespace conestream {

enum class Location { host, gpu };

/// Voxels on a grid. Copies share the voxels, and keep them alive.
struct Volume {
  Grid grid;
  PixelType type = PixelType::float32;
  Location location = Location::host;
  std::shared_ptr<void> data;

  /// Zeros in host memory. Throws InputError if the machine cannot hold them.
  static Volume zeros(const Grid& grid, PixelType type);

  std::size_t bytes() const { return grid.voxel_count() * size_of(type); }

  template <class T>
  std::span<T> voxels() const {
    return {static_cast<T*>(data.get()), grid.voxel_count()};
  }
};

}  // namespace conestream
