#pragma once

#include <cub/util_type.cuh>

#include "gpu/projection/packed_views.cuh"
#include "stages/frames/line_integrals.hpp"

namespace conestream::gpu {

constexpr unsigned kWholeWarp = 0xffffffff;

/// Some consecutive views of a batch, and the scratch memory that they pass through.
struct Chunk {
  ViewLayout layout;
  int first = 0, count = 0;
  Span panel_rows;                    ///< Those that any of them needs.
  bool saturates = false;             ///< Whether any of them does.
  const std::byte* frames = nullptr;  ///< Of the whole batch.
  float* line_integrals = nullptr;
  float2* row_pairs = nullptr;  ///< Padded; a row in x and the next in y.

  __host__ __device__ float* integrals_of(int view) const {
    return line_integrals + static_cast<std::size_t>(view) * layout.binned_pixels();
  }
  __device__ float2* row_pair(int view, int pair) const {
    return row_pairs + (static_cast<std::size_t>(view) * (layout.rows / 2) + pair) * layout.padded_columns;
  }
};

/// How many pixels a thread loads before it uses the first. One at a time would leave it waiting on memory.
constexpr int kAtOnce = 4;

/// A block takes a binned row of one view through every correction, and marks its saturated pixels.
static __global__ void line_integral_kernel(Chunk chunk, const ViewPlan* __restrict__ plans, PixelCorrection correction,
                                            PixelCounts* counts) {
  const int view = blockIdx.y, row = chunk.panel_rows.first + blockIdx.x, columns = chunk.layout.binned_columns;
  const ViewPlan& plan = plans[chunk.first + view];
  if (!plan.panel_rows.contains(row)) return;
  const float log_dose = plan.correction.log_dose, saturation = plan.correction.saturation;
  const bool saturates = plan.correction.saturates();
  const OpenRow open = plan.correction.open_field.on_panel(row, columns);
  float* const integrals = chunk.integrals_of(view) + row * columns;
  unsigned clamped = 0, saturated = 0;
  visit_raw(plan, chunk.frames + (chunk.first + view) * chunk.layout.frame_bytes(), [&]<class Raw>(const Raw* raw) {
    for (int first = threadIdx.x; first < columns; first += kAtOnce * blockDim.x) {
      float given[kAtOnce];
      bool is_plain[kAtOnce];
#pragma unroll
      for (int n = 0; n < kAtOnce; ++n) {
        const int pixel = open.row * columns + open.nearest(first + n * static_cast<int>(blockDim.x));
        given[n] = correction.normalized(raw, pixel);
        is_plain[n] = correction.is_plain(pixel);
      }
#pragma unroll
      for (int n = 0; n < kAtOnce; ++n) {
        const int column = first + n * blockDim.x, source = open.nearest(column);
        if (column >= columns) break;
        if (!is_plain[n]) given[n] = correction.binned(raw, source, open.row);
        const LineIntegral integral = correction.line_integral_of<Raw>(given[n], log_dose);
        const bool is_saturated = saturates && correction.is_saturated(raw, source, open.row, saturation);
        integrals[column] = is_saturated ? SaturationMark::of(integral.value) : integral.value;
        clamped += integral.clamped && source == column;
        saturated += is_saturated && source == column;
      }
    }
  });
  if (open.row != row || !plan.counts_pixels_in(row)) return;
  if (clamped > 0) atomicAdd(&counts->clamped, clamped);
  if (!saturates) return;
  for (int lanes = 16; lanes > 0; lanes /= 2) saturated += __shfl_xor_sync(kWholeWarp, saturated, lanes);
  if (threadIdx.x % 32 == 0 && saturated > 0) atomicAdd(&counts->saturated, saturated);
}

/// A thread fills the saturated pixels of one row or column.
static __global__ void fill_kernel(Chunk chunk, const ViewPlan* __restrict__ plans, int pass) {
  const int view = blockIdx.y;
  const ViewPlan& plan = plans[chunk.first + view];
  if (!plan.correction.saturates()) return;
  fill_saturated(chunk.integrals_of(view), chunk.layout.binned_columns, chunk.layout.binned_rows,
                 plan.rectification.is_transposed(), pass, static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x));
}

__device__ inline void sum_over_warp(float& value) {
  for (int lanes = 16; lanes > 0; lanes /= 2) value += __shfl_xor_sync(kWholeWarp, value, lanes);
}

__device__ inline void sum_over_warp(RowMoments& moments) {
  sum_over_warp(moments.all);
  sum_over_warp(moments.all_squared);
  for (int side = 0; side < 2; ++side) sum_over_warp(moments.outer[side]), sum_over_warp(moments.inner[side]);
}

constexpr int kRowThreads = 128;

/// A warp builds one pair of padded rows. The bounds keep the code for large voxels from costing all views a block on
/// each multiprocessor.
static __global__ void __launch_bounds__(kRowThreads, 6) row_kernel(Chunk chunk, PackedViews batch) {
  __shared__ cub::Uninitialized<ViewPlan> plan_memory;
  const ViewLayout& layout = chunk.layout;
  const int view = blockIdx.y, pair = blockIdx.x * blockDim.y + threadIdx.y, lane = threadIdx.x;
  for (unsigned word = threadIdx.y * 32 + lane; word < sizeof(ViewPlan) / sizeof(int); word += 32 * blockDim.y) {
    reinterpret_cast<int*>(&plan_memory)[word] = reinterpret_cast<const int*>(batch.plans + chunk.first + view)[word];
  }
  __syncthreads();
  if (2 * pair >= layout.rows) return;

  const ViewPlan& plan = plan_memory.Alias();
  RowBuilder upper(plan, layout, chunk.integrals_of(view), 2 * pair);
  RowBuilder lower(plan, layout, chunk.integrals_of(view), 2 * pair + 1);
  float2* const padded = chunk.row_pair(view, pair);
  float peak = 0;
  const auto store = [&](int index, float2 values) {
    padded[index] = values;
    peak = fmaxf(peak, fmaxf(fabsf(values.x), fabsf(values.y)));
  };
  for (int first = lane; first < layout.columns; first += 32 * kAtOnce) {
    float2 samples[kAtOnce];
#pragma unroll
    for (int n = 0; n < kAtOnce; ++n) {
      const int column = min(first + 32 * n, layout.columns - 1);
      samples[n] = {upper.sample(column), lower.sample(column)};
    }
#pragma unroll
    for (int n = 0; n < kAtOnce; ++n) {
      const int column = first + 32 * n;
      if (column >= layout.columns) break;
      store(column, {upper.covers(column) ? upper.measure(column, samples[n].x) : 0,
                     lower.covers(column) ? lower.measure(column, samples[n].y) : 0});
    }
  }
  sum_over_warp(upper.moments), sum_over_warp(lower.moments);
  upper.close(layout), lower.close(layout);
  if (upper.has_tails() || lower.has_tails()) {
    for (int index = lane; index < layout.padded_columns; index += 32) {
      if (upper.covers(index) && lower.covers(index)) continue;
      const int column = layout.column_at(index);
      store(index, {upper.covers(index) ? padded[index].x : upper.extension(column),
                    lower.covers(index) ? padded[index].y : lower.extension(column)});
    }
  } else {
    for (int index = layout.columns + lane; index < layout.padded_columns; index += 32) padded[index] = {};
  }

  for (int lanes = 16; lanes > 0; lanes /= 2) peak = fmaxf(peak, __shfl_xor_sync(kWholeWarp, peak, lanes));
  // Floats that are not negative order as their bits do.
  int* const peak_bits = reinterpret_cast<int*>(batch.peaks);
  if (lane < 2) atomicMax(peak_bits + (lane == 0 ? chunk.first + view : kMostBatchViews), __float_as_int(peak));
}

/// A thread scales two frequencies of one spectrum.
static __global__ void ramp_kernel(float4* spectra, const float2* __restrict__ ramp, int half_length) {
  const int index = blockIdx.y * blockDim.x + threadIdx.x;
  if (index >= half_length) return;
  float4& two = spectra[static_cast<std::size_t>(blockIdx.x) * half_length + index];
  const float4 value = two;
  const float2 gain = ramp[index];
  two = {value.x * gain.x, value.y * gain.x, value.z * gain.y, value.w * gain.y};
}

/// A thread packs one column of two rows. The bottom border stays as it was cleared.
template <class Cell>
__global__ void pack_kernel(Chunk chunk, PackedViews batch) {
  static_assert(PackedViews::kBorderRows == 2);
  const int x = blockIdx.x * blockDim.x + threadIdx.x, view = blockIdx.z;
  if (x >= batch.width) return;
  const int column = x - PackedViews::kBorderColumns, pair = static_cast<int>(blockIdx.y) - 1;
  const float scale = half_range_scale(batch.peaks[chunk.first + view]);
  const auto filtered = [&](int at_column, int at_pair) {
    const bool inside =
        at_column >= 0 && at_column < chunk.layout.columns && at_pair >= 0 && 2 * at_pair < chunk.layout.rows;
    const float2 rows = inside ? chunk.row_pair(view, at_pair)[at_column] : float2{};
    return float2{rows.x * scale, rows.y * scale};
  };
  const float2 left = filtered(column, pair), right = filtered(column + 1, pair);
  const float2 next{filtered(column, pair + 1).x, filtered(column + 1, pair + 1).x};
  Cell* const cell = batch.view<Cell>(chunk.first + view) + 2 * blockIdx.y * batch.width + x;
  pack(cell[0], {left.x, right.x}, {left.y, right.y});
  pack(cell[batch.width], {left.y, right.y}, next);
}

}  // namespace conestream::gpu
