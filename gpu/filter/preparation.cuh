#pragma once

#include <span>

#include "gpu/filter/fft.cuh"
#include "gpu/projection/packed_views.cuh"
#include "gpu/runtime.cuh"
#include "stages/backend.hpp"
#include "stages/plan/scan_plan.hpp"

namespace conestream::gpu {

struct Chunk;

/// The memory behind one PackedViews.
class Slot {
 public:
  Slot(const ViewLayout& layout, CellKind cell, int capacity);

  static std::size_t bytes(const ViewLayout& layout, CellKind cell, int capacity);
  const PackedViews& views() const { return views_; }

  /// Queues what the kernels must know of a new batch.
  void open(std::span<const BatchView> views, cudaStream_t stream);

 private:
  DeviceArray<std::byte> cells_;
  PinnedArray<ViewPlan> host_plans_;
  DeviceArray<ViewPlan> plans_;
  DeviceArray<float> peaks_;
  PackedViews views_;
};

/// Takes raw frames to packed views. A batch goes through in chunks, so that one uploads while the last is filtered.
class Preparation {
 public:
  Preparation(const ScanPlan& plan, CellKind cell, const BackendOptions& options);

  static std::size_t bytes(const ViewLayout& layout, int batch_views);
  const Stream& stream() const { return stream_; }

  void set_pixel_tables(const PixelTables& tables);
  void begin();

  /// Queues the work. The frames must stay as they are until the stream has done it.
  void prepare(std::span<const BatchView> views, Backend::Depth depth, Slot& slot);
  ViewTrace trace(const BatchView& view, Slot& slot);

  PixelCounts pixel_counts() const;

 private:
  Chunk upload(std::span<const BatchView> views, int first);
  void find_line_integrals(const Chunk& chunk, const PackedViews& batch);
  void exchange_with_stack(const Chunk& chunk, std::span<const BatchView> views);
  void build_rows(const Chunk& chunk, const PackedViews& batch);
  void filter(const Chunk& chunk);
  void pack(const Chunk& chunk, const PackedViews& batch);
  void download_row_pairs(Image<float>& rows) const;

  ViewLayout layout_;
  CellKind cell_;
  int chunk_views_;
  // Urgent, so that its short kernels slip in between the blocks of a long backprojection.
  Stream stream_{Stream::Priority::urgent};
  Stream upload_stream_;
  Event uploaded_;
  FftPlan chunk_fft_, view_fft_;
  PixelCorrection correction_;
  DeviceArray<PixelGain> gains_;
  DeviceArray<Repair> repairs_;
  DeviceArray<std::byte> frames_;
  DeviceArray<float> ramp_, line_integrals_;
  DeviceArray<float2> row_pairs_;
  DeviceArray<PixelCounts> pixel_counts_{1};
};

}  // namespace conestream::gpu
