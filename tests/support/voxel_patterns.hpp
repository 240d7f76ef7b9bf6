#pragma once

#include "core/mask.hpp"
#include "core/volume.hpp"

namespace conestream::test {

template <class Visit>
void for_each_voxel(const Box& box, Visit visit) {
  for (int k = box.first[2]; k <= box.last[2]; ++k) {
    for (int j = box.first[1]; j <= box.last[1]; ++j) {
      for (int i = box.first[0]; i <= box.last[0]; ++i) visit(i, j, k);
    }
  }
}

/// A volume of `value(i, j, k)`.
template <class T, class Value>
Volume volume_of(const Grid& grid, Value value) {
  Volume volume = Volume::zeros(grid, pixel_type_of(T{}));
  for_each_voxel(Box::around(grid), [&](int i, int j, int k) {
    volume.voxels<T>()[grid.offset(i, j, k)] = static_cast<T>(value(i, j, k));
  });
  return volume;
}

}  // namespace conestream::test
