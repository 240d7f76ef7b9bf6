#pragma once

#include "core/mask.hpp"
#include "stages/pictures/float3.hpp"
#include "stages/projection/voxels.hpp"

/// Volumes and masks as functions of a place in voxel indices.
namespace conestream {

/// For places above -1.5.
CONESTREAM_HD Index3 nearest_voxel(Float3 place) {
  const auto round = [](float index) { return static_cast<int>(index + 1.5F) - 1; };
  return {round(place[0]), round(place[1]), round(place[2])};
}

struct ValueScale {
  float scale = 1, offset = 0;

  CONESTREAM_HD float operator()(float voxel) const { return scale * voxel + offset; }
};

/// A place between two voxels along one axis. Beyond the first or the last voxel, it is that voxel's place.
struct VoxelPair {
  std::size_t offset, next;
  float fraction;

  CONESTREAM_HD static VoxelPair at(float place, int last, std::size_t stride) {
    const float within = clamped(place, 0, static_cast<float>(last));
    const int index = static_cast<int>(within);
    return {index * stride, index < last ? stride : 0, within - index};
  }

  CONESTREAM_HD float mix(float near, float far) const { return near + fraction * (far - near); }
};

CONESTREAM_HD float bilinear(const float* plane, VoxelPair i, VoxelPair j) {
  const float* near = plane + i.offset + j.offset;
  return j.mix(i.mix(near[0], near[i.next]), i.mix(near[j.next], near[j.next + i.next]));
}

struct ValueField {
  Voxels<float> voxels;
  ValueScale value;
  Box box;  ///< The whole volume.

  CONESTREAM_HD float linear(Float3 place) const {
    const VoxelPair i = VoxelPair::at(place[0], box.last[0], 1),
                    j = VoxelPair::at(place[1], box.last[1], voxels.row_step);
    const VoxelPair k = VoxelPair::at(place[2], box.last[2], voxels.slice_step);
    const float* plane = voxels.data + k.offset;
    return value(k.mix(bilinear(plane, i, j), bilinear(plane + k.next, i, j)));
  }

  CONESTREAM_HD float nearest(Float3 place) const {
    for (int axis = 0; axis < 3; ++axis) place[axis] = clamped(place[axis], 0, box.last[axis]);
    return value(*voxels.at(nearest_voxel(place)));
  }

  /// Twice the change for each step of an index.
  CONESTREAM_HD Float3 gradient(Float3 place) const {
    const auto change = [&](Float3 step) { return linear(moved(place, 1, step)) - linear(moved(place, -1, step)); };
    return {change({1, 0, 0}), change({0, 1, 0}), change({0, 0, 1})};
  }
};

/// 1 in the mask, and 0 outside it.
struct MaskField {
  MaskLayout layout;
  const Word* words = nullptr;

  CONESTREAM_HD bool has(Index3 voxel) const { return layout.is_set(words, voxel); }

  CONESTREAM_HD float nearest(Float3 place) const { return has(nearest_voxel(place)); }

  CONESTREAM_HD float linear(Float3 place) const {
    const Index3 first = nearest_voxel(moved(place, -0.5F, {1, 1, 1}));
    float sum = 0;
    for (int corner = 0; corner < 8; ++corner) {
      Index3 voxel = first;
      float weight = 1;
      for (int axis = 0; axis < 3; ++axis) {
        const bool is_far = (corner >> axis & 1) != 0;
        const float fraction = place[axis] - first[axis];
        voxel[axis] += is_far;
        weight *= is_far ? fraction : 1 - fraction;
      }
      if (has(voxel)) sum += weight;
    }
    return sum;
  }
};

}  // namespace conestream
