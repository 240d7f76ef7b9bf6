#pragma once

#include <cub/util_type.cuh>

#include "gpu/projection/packed_views.cuh"
#include "stages/frames/line_integrals.hpp"

namespace conestream::gpu {

/// Some consecutive views of a batch, and the scratch memory that they pass through.
struct Chunk {
  static constexpr int kMostViews = 16;

  ViewLayout layout;
  int first = 0, count = 0;
  Span panel_rows;         ///< Those that any of them needs.
  bool saturates = false;  ///< Whether any of them does.
  const ViewPlan* plans = nullptr;
  const void* frames[kMostViews] = {};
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
static __global__ void line_integral_kernel(const __grid_constant__ Chunk chunk, PixelCorrection correction,
                                            PixelCounts* counts) {
  const int view = blockIdx.y, row = chunk.panel_rows.first + blockIdx.x, columns = chunk.layout.binned_columns;
  const ViewPlan& plan = chunk.plans[view];
  if (!plan.panel_rows.contains(row)) return;
  const float log_dose = plan.correction.log_dose, saturation = plan.correction.saturation;
  const bool saturates = plan.correction.saturates();
  const OpenRow open = plan.correction.open_field.on_panel(row, columns);
  float* const integrals = chunk.integrals_of(view) + row * columns;
  unsigned clamped = 0, saturated = 0;
  visit_raw(plan, chunk.frames[view], [&]<class Raw>(const Raw* raw) {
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
static __global__ void fill_kernel(Chunk chunk, int pass) {
  const int view = blockIdx.y;
  const ViewPlan& plan = chunk.plans[view];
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

/// Whether each virtual pixel is the mean of whole pixels, from the same lines all along a row. So it is for an upright
/// panel that faces the axis.
__device__ inline bool has_level_patches(const Rectification& rectification, int columns) {
  constexpr float kTolerance = 1e-3F;
  const PixelFunction& across =
      rectification.average.is_transposed ? rectification.real_column : rectification.real_row;
  return rectification.average.is_whole && fabsf(across.x) * columns < kTolerance;
}

/// PixelAverage::around() for level patches, in several columns at once. With the loops in this order, their loads are
/// under way together, and a line's share is worked out once.
__device__ inline void average_level_patches(const Rectification& rectification, ImageView image,
                                             const int (&columns)[kAtOnce], int row, float (&means)[kAtOnce]) {
  const PixelAverage& average = rectification.average;
  const float scale = 1 / rectification.divisor(columns[0], row);
  const auto patch_at = [&](int column) {
    return average.patch_at(rectification.real_column(column, row) * scale, rectification.real_row(column, row) * scale,
                            column);
  };
  const Patch patch = patch_at(columns[0]);
  int first_pixels[kAtOnce];
#pragma unroll
  for (int n = 0; n < kAtOnce; ++n) {
    first_pixels[n] = patch_at(columns[n]).first_whole_pixel();
    means[n] = 0;
  }
  const float per_pixel = 1 / (average.height * average.width);
  const int width = static_cast<int>(average.width), last_line = patch.last_line();
#pragma unroll 1
  for (int index = patch.first_line(); index <= last_line; ++index) {
    const PixelLine line = average.line(image, index);
    const float share = patch.share_of(index) * per_pixel;
#pragma unroll 2
    for (int pixel = 0; pixel < width; ++pixel) {
#pragma unroll
      for (int n = 0; n < kAtOnce; ++n) means[n] += share * line.at(first_pixels[n] + pixel);
    }
  }
}

constexpr int kRowThreads = 128;

/// A warp builds one pair of padded rows. The launch bounds cap its registers. Without them, the code for large voxels
/// would take so many that a multiprocessor held one block fewer, also for views that never run that code.
static __global__ void __launch_bounds__(kRowThreads, 6) row_kernel(Chunk chunk, PackedViews batch) {
  __shared__ cub::Uninitialized<ViewPlan> plan_memory;
  const ViewLayout& layout = chunk.layout;
  const int view = blockIdx.y, pair = blockIdx.x * blockDim.y + threadIdx.y, lane = threadIdx.x;
  for (unsigned word = threadIdx.y * 32 + lane; word < sizeof(ViewPlan) / sizeof(int); word += 32 * blockDim.y) {
    reinterpret_cast<int*>(&plan_memory)[word] = reinterpret_cast<const int*>(chunk.plans + view)[word];
  }
  __syncthreads();
  if (2 * pair >= layout.rows) return;

  const ViewPlan& plan = plan_memory.Alias();
  RowBuilder upper(plan, layout, chunk.integrals_of(view), 2 * pair);
  RowBuilder lower(plan, layout, chunk.integrals_of(view), 2 * pair + 1);
  float2* const padded = chunk.row_pair(view, pair);
  const bool is_level = has_level_patches(plan.rectification, layout.columns);
  float peak = 0;
  const auto store = [&](int index, float2 values) {
    padded[index] = values;
    peak = fmaxf(peak, fmaxf(fabsf(values.x), fabsf(values.y)));
  };
  for (int first = lane; first < layout.columns; first += 32 * kAtOnce) {
    float2 samples[kAtOnce];
    int columns[kAtOnce];
#pragma unroll
    for (int n = 0; n < kAtOnce; ++n) columns[n] = min(first + 32 * n, layout.columns - 1);
    if (is_level) {
      const ImageView integrals{chunk.integrals_of(view), layout.binned_columns, layout.binned_rows};
      float means[2][kAtOnce];
      average_level_patches(plan.rectification, integrals, columns, 2 * pair, means[0]);
      average_level_patches(plan.rectification, integrals, columns, 2 * pair + 1, means[1]);
#pragma unroll
      for (int n = 0; n < kAtOnce; ++n) samples[n] = {means[0][n], means[1][n]};
    } else {
#pragma unroll
      for (int n = 0; n < kAtOnce; ++n) samples[n] = {upper.sample(columns[n]), lower.sample(columns[n])};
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

/// pack_kernel's block is this many columns by this many pairs of rows, and each thread takes several such pairs.
constexpr int kPackedColumns = 64, kPackedPairs = 4, kPairsAThread = 4;

/// Packs the filtered rows into cells, with their border. Where those lie by columns, a warp takes 8 columns of 4 pairs
/// of rows, so that it both reads and writes whole sectors.
template <class Cell>
__global__ void pack_kernel(Chunk chunk, PackedViews batch) {
  const bool is_by_columns = batch.order == PackedViews::Order::by_columns;
  const int across = is_by_columns ? threadIdx.x / kPackedPairs : threadIdx.x % kPackedColumns;
  const int down = is_by_columns ? threadIdx.x % kPackedPairs : threadIdx.x / kPackedColumns;
  const int x = blockIdx.x * kPackedColumns + across, view = blockIdx.z;
  if (x >= batch.width) return;
  const int column = x - PackedViews::kBorderColumns, first = blockIdx.y * kPackedPairs * kPairsAThread + down;
  const float scale = half_range_scale(batch.peaks[chunk.first + view]);
  const auto filtered = [&](int at_column, int at_pair) {
    const bool inside =
        at_column >= 0 && at_column < chunk.layout.columns && at_pair >= 0 && 2 * at_pair < chunk.layout.rows;
    const float2 rows = inside ? __ldg(chunk.row_pair(view, at_pair) + at_column) : float2{};
    return float2{rows.x * scale, rows.y * scale};
  };
  Cell upper[kPairsAThread], lower[kPairsAThread];
#pragma unroll
  for (int n = 0; n < kPairsAThread; ++n) {
    const int pair = first + n * kPackedPairs - PackedViews::kBorderRows / 2;
    const float2 left = filtered(column, pair), right = filtered(column + 1, pair);
    pack(upper[n], {left.x, right.x}, {left.y, right.y});
    pack(lower[n], {left.y, right.y}, {filtered(column, pair + 1).x, filtered(column + 1, pair + 1).x});
  }
#pragma unroll
  for (int n = 0; n < kPairsAThread; ++n) {
    const int y = 2 * (first + n * kPackedPairs);
    if (y < batch.height) batch.store_two(chunk.first + view, x, y, upper[n], lower[n]);
  }
}

}  // namespace conestream::gpu
