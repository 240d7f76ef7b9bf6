#pragma once

#include <array>
#include <cstdint>

#include "gpu/projection/packed_views.cuh"
#include "gpu/runtime.cuh"
#include "stages/projection/crossings.hpp"

namespace conestream::gpu {

/// Eight voxels above each other, which one load brings.
struct alignas(16) VoxelRun {
  static constexpr int kSlices = 8;

  half2 pairs[kSlices / 2];

  /// A plain copy would take a load for each pair.
  __device__ VoxelRun load() const {
    const uint4 bits = __ldg(reinterpret_cast<const uint4*>(this));
    return reinterpret_cast<const VoxelRun&>(bits);
  }
};

/// A volume in half precision, column by column inside a border of zeros, with a map of where it is not zero.
/// Does not own its memory.
struct PackedVolume {
  static constexpr int kBrick = 16;  ///< The side of the squares of columns that share a word of the map.

  std::array<int, 3> size{};
  int bricks_x = 0, bricks_y = 0;
  int runs = 0;                    ///< In a column. They end with at least two zeros.
  int x_stride = 0, y_stride = 0;  ///< In runs.
  int slices_a_bit_log2 = 0;

  /// Voxel (0, 0, 0). Along each axis, the indices from -1 to the size plus 1 can be read.
  VoxelRun* origin = nullptr;
  unsigned long long* occupied = nullptr;  ///< For each brick, a bit for each range of slices.
  float* peak = nullptr;                   ///< The largest finite magnitude.

  /// What the voxels were multiplied by.
  __device__ float scale() const { return half_range_scale(*peak); }

  /// Whether rays that cross these planes along x or y can meet anything but zeros. The planes are one brick's.
  __device__ bool has_any(int axis, int brick_along, Span across, Span slices) const {
    const int bricks_along = axis == 0 ? bricks_x : bricks_y, last_across = (axis == 0 ? size[1] : size[0]) - 1;
    if (brick_along >= bricks_along || across.last < 0 || slices.last < 0 || slices.first >= size[2]) return false;
    unsigned long long bits = 0;
#pragma unroll 1
    for (int brick = max(across.first, 0) / kBrick; brick <= min(across.last, last_across) / kBrick; ++brick) {
      bits |= __ldg(occupied + (axis == 0 ? brick * bricks_x + brick_along : brick_along * bricks_x + brick));
    }
    const int low = max(slices.first, 0) >> slices_a_bit_log2,
              high = min(slices.last, size[2] - 1) >> slices_a_bit_log2;
    return (bits >> low << (63 - (high - low))) != 0;
  }
};

/// The voxels that interpolation reads between two places, with a little to spare for rounding.
__device__ inline Span voxels_between(float one, float other) {
  constexpr float kSpare = 0.02F;
  return {__float2int_rd(fminf(one, other) - kSpare), __float2int_rd(fmaxf(one, other) + 1 + kSpare)};
}

/// The memory behind a PackedVolume, which is kept from one volume to the next.
class VolumePacker {
 public:
  /// Queues the packing of floats in GPU memory. The result is good until the next call.
  PackedVolume pack(const float* voxels, std::array<int, 3> size, cudaStream_t stream);

 private:
  DeviceArray<VoxelRun> runs_;
  DeviceArray<unsigned long long> occupied_;
  DeviceArray<float> peak_;
};

}  // namespace conestream::gpu
