#pragma once

#include <cuda_fp16.h>

#include <cstddef>

#include "stages/backend.hpp"

namespace conestream::gpu {

constexpr int kMostBatchViews = BackendOptions::kMostBatchViews;

/// A pixel beside its right neighbour. Two loads feed a bilinear update.
struct PairCell {
  half2 values;
};

/// The same two pixels as lines down to the next row: base + slope * (1 + fraction / 4), which is the form that
/// fractions come in for free. One load feeds an update, but a view takes twice the memory.
struct alignas(8) QuadCell {
  half2 bases, slopes;
};

enum class CellKind { pair, quad };

/// Calls `function` with a cell of the type that `kind` names.
template <class Function>
auto visit_cell(CellKind kind, Function function) {
  return kind == CellKind::quad ? function(QuadCell{}) : function(PairCell{});
}

/// A batch of filtered views in half precision, inside a border of zeros. Does not own its memory.
struct PackedViews {
  /// Clamping to the border reads zeros, even 16 bytes at a time.
  static constexpr int kBorderColumns = 8, kBorderRows = 2;

  int width = 0, height = 0, count = 0;
  void* cells = nullptr;
  const ViewPlan* plans = nullptr;
  /// The largest magnitude that went into the filter: of each view, and at kMostBatchViews of them all.
  float* peaks = nullptr;

  static PackedViews shaped_for(const ViewLayout& layout) {
    return {(layout.columns + 2 * kBorderColumns + 3) / 8 * 8, layout.rows + 2 * kBorderRows};
  }

  __host__ __device__ std::size_t cells_per_view() const { return static_cast<std::size_t>(width) * height; }

  template <class Cell>
  __device__ Cell* view(int index) const {
    return static_cast<Cell*>(cells) + index * cells_per_view();
  }
};

/// The power of two that takes a peak to between 32 and 64. The filter's output is under twice its input's peak, so
/// even the densest metal leaves room for the sum of 16 views at 16 times the usual weight. Soft tissue, thousands of
/// times smaller, still keeps all its digits.
__device__ inline float half_range_scale(float peak) {
  constexpr unsigned kExponentBits = 0x7f800000;
  return 32 / __uint_as_float(__float_as_uint(fmaxf(peak, 1e-30F)) & kExponentBits);
}

}  // namespace conestream::gpu
