#pragma once

#include <cuda_fp16.h>

#include <cstddef>

#include "gpu/arithmetic.cuh"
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

/// From two neighbouring pixels, and the two below them.
__device__ inline void pack(PairCell& cell, float2 values, float2) { cell = {__float22half2_rn(values)}; }

__device__ inline void pack(QuadCell& cell, float2 values, float2 below) {
  const half2 slopes = __floats2half2_rn(4 * (below.x - values.x), 4 * (below.y - values.y));
  cell = {__floats2half2_rn(values.x - __low2float(slopes), values.y - __high2float(slopes)), slopes};
}

/// In one instruction, where an assignment would take one for each half2.
__device__ inline void store(PairCell* to, PairCell cell) { *to = cell; }
__device__ inline void store(QuadCell* to, QuadCell cell) {
  *reinterpret_cast<uint2*>(to) = reinterpret_cast<const uint2&>(cell);
}

enum class CellKind { pair, quad };

/// Calls `function` with a cell of the type that `kind` names.
template <class Function>
auto visit_cell(CellKind kind, Function function) {
  return kind == CellKind::quad ? function(QuadCell{}) : function(PairCell{});
}

inline std::size_t size_of(CellKind kind) { return kind == CellKind::quad ? sizeof(QuadCell) : sizeof(PairCell); }

/// A batch of pictures in half precision, inside a border of zeros. Does not own its memory.
struct PackedViews {
  /// Clamping to the border reads zeros, even 16 bytes at a time.
  static constexpr int kBorderColumns = 8, kBorderRows = 4;

  enum class Order { by_rows, by_columns };

  int width = 0, height = 0, count = 0;
  Order order = Order::by_rows;
  void* cells = nullptr;
  /// The largest magnitude that went into the filter: of each view, and at kMostBatchViews of them all.
  float* peaks = nullptr;

  static PackedViews shaped_for(int columns, int rows, Order order) {
    // The height is twice an odd number, as is the pitch of staged columns. Both then have their sectors in one place.
    return {(columns + 2 * kBorderColumns + 3) / 8 * 8, (rows + 2 * kBorderRows + 1) / 4 * 4 + 2, 0, order};
  }

  __host__ __device__ std::size_t cells_per_view() const { return static_cast<std::size_t>(width) * height; }

  /// A line is a row or a column, whichever lies together in memory.
  __host__ __device__ int lines() const { return order == Order::by_rows ? height : width; }
  __host__ __device__ int line_cells() const { return order == Order::by_rows ? width : height; }

  template <class Cell>
  __device__ Cell* view(int index) const {
    return static_cast<Cell*>(cells) + index * cells_per_view();
  }

  /// Stores the cell at (x, y) and the one below it. `y` is even.
  template <class Cell>
  __device__ void store_two(int index, int x, int y, Cell upper, Cell lower) const {
    if constexpr (sizeof(Cell) == sizeof(uint2)) {
      if (order == Order::by_columns) {
        const uint2 low = reinterpret_cast<const uint2&>(upper), high = reinterpret_cast<const uint2&>(lower);
        *reinterpret_cast<uint4*>(view<Cell>(index) + x * height + y) = {low.x, low.y, high.x, high.y};
        return;
      }
    }
    store(view<Cell>(index) + y * width + x, upper);
    store(view<Cell>(index) + (y + 1) * width + x, lower);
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
