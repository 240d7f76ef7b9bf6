#include "cpu/projection/voxel_columns.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>

#include "core/support/memory.hpp"

namespace conestream::cpu {

void VoxelColumns::assign(const Volume& volume) {
  constexpr int kColumnsAtOnce = 16;  // A cache line of each slice.
  const Grid& grid = volume.grid;
  const int width = grid.size[0], length = grid.size[1], depth = grid.size[2];
  if (!memory_ || grid.size != size_) {
    memory_.reset();
    size_ = grid.size;
    const std::size_t columns = index_of(width, length) + 1;
    const std::size_t bytes = sizeof(float) * (columns * pitch() + kBorderSlices);
    require_host_memory(bytes, "the projector's copy of the volume");  // With its border, a thin one grows many times.
    filled_.assign(columns, {depth, -1});
    memory_ = allocate_zeros(bytes);
  }
  tbb::parallel_for(0, length, [&](int j) {
    for (int first = 0; first < width; first += kColumnsAtOnce) {
      const int count = std::min(kColumnsAtOnce, width - first);
      for (int k = 0; k < depth; ++k) {
        const float* const voxels = &volume.voxels<float>()[grid.offset(first, j, k)];
        float* const slice = column(first, j) + k;
        for (int i = 0; i < count; ++i) slice[i * pitch()] = voxels[i];
      }
    }
    for (int i = 0; i < width; ++i) {
      const float* const voxels = column(i, j);
      Span span{0, depth - 1};
      while (span.first < depth && voxels[span.first] == 0) ++span.first;
      if (span.first == depth) span.last = -1;
      while (span.last > span.first && voxels[span.last] == 0) --span.last;
      filled_[index_of(i, j)] = span;
    }
  });
}

}  // namespace conestream::cpu
