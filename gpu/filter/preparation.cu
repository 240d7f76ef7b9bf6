#include <algorithm>
#include <bit>

#include "gpu/card.hpp"
#include "gpu/filter/preparation.cuh"
#include "gpu/filter/preparation_kernels.cuh"

namespace conestream::gpu {
namespace {

std::size_t padded_pairs(const ViewLayout& layout) {
  return static_cast<std::size_t>(layout.padded_columns) * (layout.rows / 2);
}

/// Enough to fill the GPU, and few enough that filtering starts soon after the first frames are up.
int views_per_chunk(const ViewLayout& layout, int batch_views) {
  constexpr std::size_t kChunkBytes = 100 << 20;
  const std::size_t fitting = std::max<std::size_t>(kChunkBytes / (sizeof(float2) * padded_pairs(layout)), 1);
  return static_cast<int>(
      std::bit_floor(std::min<std::size_t>({fitting, Chunk::kMostViews, static_cast<std::size_t>(batch_views)})));
}

/// Uploads the values, and returns where they then lie, or null if there are none.
template <class T>
T* assign(DeviceArray<T>& array, const std::vector<T>& values, const Stream& stream) {
  copy(array.reserve(values.size()), values.data(), values.size(), stream);
  stream.synchronize();
  return values.empty() ? nullptr : array.data();
}

}  // namespace

/// All that a batch needs beside its pixels, so that one copy takes it up. Only the batch's own plans are copied.
struct Slot::Header {
  float peaks[kMostBatchViews + 1];
  VoxelProjection projections[kMostBatchViews];
  ViewPlan plans[kMostBatchViews];
};

std::size_t Slot::bytes(const ViewLayout& layout, const Tiling& tiling, int capacity) {
  return size_of(tiling.cell) * capacity * tiling.views_of(layout.columns, layout.rows).cells_per_view();
}

Slot::Slot(const ViewLayout& layout, const Tiling& tiling, int capacity)
    : cells_(bytes(layout, tiling, capacity)),
      host_header_(1),
      header_(1),
      views_{tiling.views_of(layout.columns, layout.rows), header_.data()->projections,
             host_header_.data()->projections} {
  views_.cells = cells_.data();
  views_.peaks = header_.data()->peaks;
  std::ranges::fill(host_header_.data()->peaks, 0.0F);
}

const ViewPlan* Slot::plans() const { return header_.data()->plans; }

void Slot::open(std::span<const BatchView> views, cudaStream_t stream) {
  views_.count = static_cast<int>(views.size());
  Header& header = *host_header_.data();
  for (int view = 0; view < views_.count; ++view) {
    header.plans[view] = views[view].plan;
    header.projections[view] = views[view].plan.projection;
  }
  const std::size_t bytes = offsetof(Header, plans) + sizeof(ViewPlan) * views.size();
  check(cudaMemcpyAsync(header_.data(), &header, bytes, cudaMemcpyHostToDevice, stream));
}

std::size_t Preparation::bytes(const ViewLayout& layout, int batch_views) {
  const std::size_t per_view = sizeof(float) * layout.binned_pixels() + sizeof(float2) * padded_pairs(layout);
  return batch_views * layout.frame_bytes() + views_per_chunk(layout, batch_views) * per_view +
         sizeof(PixelGain) * layout.raw_pixels();
}

Preparation::Preparation(const ScanPlan& plan, CellKind cell, const BackendOptions& options)
    : layout_(plan.layout()),
      cell_(cell),
      shares_host_memory_(current_card().shares_host_memory),
      chunk_views_(views_per_chunk(layout_, options.batch_views)),
      frames_read_(blocks_for(options.batch_views, chunk_views_)),
      chunk_fft_(layout_.padded_columns, chunk_views_ * layout_.rows / 2, stream_),
      view_fft_(layout_.padded_columns, layout_.rows / 2, stream_),
      frames_(shares_host_memory_ ? 0 : options.batch_views * layout_.frame_bytes()),
      line_integrals_(static_cast<std::size_t>(chunk_views_) * layout_.binned_pixels()),
      row_pairs_(chunk_views_ * padded_pairs(layout_)) {
  assign(ramp_, plan.ramp(), stream_);
}

void Preparation::set_pixel_tables(const PixelTables& tables) {
  correction_ = tables.correction();
  correction_.gains = assign(gains_, tables.gains(), stream_);
  correction_.repairs = assign(repairs_, tables.repairs(), stream_);
}

void Preparation::begin() {
  clear(pixel_counts_.data(), 1, stream_);
  stream_.synchronize();  // A scan that was dropped may have left work behind.
}

const Event& Preparation::prepare(std::span<const BatchView> views, Backend::Depth depth, Slot& slot) {
  slot.open(views, stream_);
  for (int first = 0; first < std::ssize(views); first += chunk_views_) {
    const Chunk chunk = upload(views, first, slot);
    if (views[first].line_integrals == nullptr) find_line_integrals(chunk);
    frames_read_[first / chunk_views_].record(stream_);
    exchange_with_stack(chunk, views);
    if (depth == Backend::Depth::line_integrals) continue;
    build_rows(chunk, slot.views());
    filter(chunk);
    pack(chunk, slot.views());
  }
  done_.record(stream_);
  // The caller's memory is free after the uploads, unless a kernel or a copy to or from the stack uses it too.
  const auto is_only_uploaded = [](const BatchView& view) { return view.pixels != nullptr && view.kept == nullptr; };
  const bool can_go_on = depth == Backend::Depth::filtered && !shares_host_memory_;
  return can_go_on && std::ranges::all_of(views, is_only_uploaded) ? uploaded_ : done_;
}

/// Returns where kernels find the frame.
const void* Preparation::upload_frame(const BatchView& view, int place, Uploads& uploads) {
  if (view.pixels == nullptr) return nullptr;
  if (shares_host_memory_) {
    void* mapped = nullptr;
    check(cudaHostGetDevicePointer(&mapped, const_cast<void*>(view.pixels), 0));
    return mapped;
  }
  std::byte* const frame = frames_.data() + place * layout_.frame_bytes();
  visit_raw(view.plan, view.pixels, [&]<class Raw>(const Raw* pixels) {
    const int skipped = view.raw_rows.first * layout_.raw_columns;
    uploads.add(reinterpret_cast<Raw*>(frame) + skipped, pixels + skipped,
                sizeof(Raw) * std::max(view.raw_rows.size(), 0) * layout_.raw_columns);
  });
  return frame;
}

Chunk Preparation::upload(std::span<const BatchView> views, int first, const Slot& slot) {
  Chunk chunk{.layout = layout_,
              .first = first,
              .count = std::min(chunk_views_, static_cast<int>(views.size()) - first),
              .panel_rows = views[first].plan.panel_rows,
              .plans = slot.plans() + first,
              .line_integrals = line_integrals_.data(),
              .row_pairs = row_pairs_.data()};
  Uploads uploads;
  for (int index = 0; index < chunk.count; ++index) {
    const BatchView& view = views[first + index];
    chunk.frames[index] = upload_frame(view, first + index, uploads);
    chunk.panel_rows = {std::min(chunk.panel_rows.first, view.plan.panel_rows.first),
                        std::max(chunk.panel_rows.last, view.plan.panel_rows.last)};
    chunk.saturates = chunk.saturates || view.plan.correction.saturates();
  }
  frames_read_[first / chunk_views_].hold(upload_stream_);  // The last batch's frames may still be in this place.
  uploads.queue(upload_stream_);
  uploaded_.record(upload_stream_);
  uploaded_.hold(stream_);
  return chunk;
}

void Preparation::find_line_integrals(const Chunk& chunk) {
  constexpr int kThreadsPerRow = 64;
  const dim3 rows(chunk.panel_rows.size(), chunk.count);
  line_integral_kernel<<<rows, kThreadsPerRow, 0, stream_>>>(chunk, correction_, pixel_counts_.data());
  check_launch();
  for (int pass = 0; chunk.saturates && pass < 2; ++pass) {
    const dim3 lines(blocks_for(std::max(layout_.binned_columns, layout_.binned_rows), kThreadsPerRow), chunk.count);
    fill_kernel<<<lines, kThreadsPerRow, 0, stream_>>>(chunk, pass);
    check_launch();
  }
}

void Preparation::exchange_with_stack(const Chunk& chunk, std::span<const BatchView> views) {
  for (int index = 0; index < chunk.count; ++index) {
    const BatchView& view = views[chunk.first + index];
    const int first = view.plan.panel_rows.first * layout_.binned_columns;
    const int count = view.plan.panel_rows.size() * layout_.binned_columns;
    float* const own = chunk.integrals_of(index) + first;
    if (view.line_integrals != nullptr) copy(own, view.line_integrals + first, count, stream_);
    if (view.kept != nullptr) copy(view.kept + first, own, count, stream_);
  }
}

void Preparation::build_rows(const Chunk& chunk, const PackedViews& batch) {
  const dim3 threads(32, kRowThreads / 32);
  row_kernel<<<dim3(blocks_for(layout_.rows / 2, threads.y), chunk.count), threads, 0, stream_>>>(chunk, batch);
  check_launch();
}

void Preparation::filter(const Chunk& chunk) {
  const auto transform = [&](auto direction) {
    if (chunk.count == chunk_views_) return (chunk_fft_.*direction)(chunk.row_pairs);
    for (int view = 0; view < chunk.count; ++view)
      (view_fft_.*direction)(chunk.row_pairs + view * padded_pairs(layout_));
  };
  transform(&FftPlan::forward);
  const int half_length = layout_.padded_columns / 2;
  ramp_kernel<<<dim3(chunk.count * layout_.rows / 2, blocks_for(half_length, 256)), 256, 0, stream_>>>(
      reinterpret_cast<float4*>(chunk.row_pairs), reinterpret_cast<const float2*>(ramp_.data()), half_length);
  check_launch();
  transform(&FftPlan::inverse);
}

void Preparation::pack(const Chunk& chunk, const PackedViews& batch) {
  const dim3 blocks(blocks_for(batch.width, kPackedColumns), blocks_for(batch.height / 2, kPackedPairs * kPairsAThread),
                    chunk.count);
  const auto kernel = cell_ == CellKind::quad ? pack_kernel<QuadCell> : pack_kernel<PairCell>;
  kernel<<<blocks, kPackedColumns * kPackedPairs, 0, stream_>>>(chunk, batch);
  check_launch();
}

void Preparation::download_row_pairs(Image<float>& rows) const {
  const std::vector<float2> pairs = download(row_pairs_.data(), padded_pairs(layout_), stream_);
  for (int row = 0; row < rows.rows; ++row) {
    for (int column = 0; column < rows.columns; ++column) {
      const float2 pair = pairs[row / 2 * layout_.padded_columns + column];
      rows.at(column, row) = row % 2 == 0 ? pair.x : pair.y;
    }
  }
}

ViewTrace Preparation::trace(const BatchView& view, Slot& slot) {
  ViewTrace trace(layout_);
  slot.open({&view, 1}, stream_);
  const Chunk chunk = upload({&view, 1}, 0, slot);
  find_line_integrals(chunk);
  trace.line_integrals.pixels = download(line_integrals_.data(), layout_.binned_pixels(), stream_);
  build_rows(chunk, slot.views());
  download_row_pairs(trace.weighted);
  filter(chunk);
  pack(chunk, slot.views());
  download_row_pairs(trace.filtered);
  return trace;
}

PixelCounts Preparation::pixel_counts() const { return download(pixel_counts_.data(), 1, stream_).front(); }

}  // namespace conestream::gpu
