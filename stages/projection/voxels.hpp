#pragma once

#include "core/mask.hpp"
#include "core/volume.hpp"

namespace conestream {

/// A volume's voxels, as loops and kernels see them.
template <class T>
struct Voxels {
  const T* data = nullptr;
  std::size_t row_step = 0, slice_step = 0;

  explicit Voxels(const Volume& volume)
      : data(volume.voxels<T>().data()), row_step(volume.grid.size[0]), slice_step(row_step * volume.grid.size[1]) {}

  CONESTREAM_HD const T* at(Index3 voxel) const {
    return data + voxel[2] * slice_step + voxel[1] * row_step + voxel[0];
  }
};

}  // namespace conestream
