#include "pipeline/backend_factory.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <bit>

#include "cpu/backend.hpp"
#include "cpu/copy.hpp"
#include "gpu/backend.hpp"
#include "gpu/device.hpp"

namespace conestream {
namespace {

bool is_staged_as_float(const Frame& frame) {
  return frame.type != PixelType::uint8 && frame.type != PixelType::uint16;
}

void copy_rows(const Frame& frame, Span rows, void* buffer) {
  frame.visit([&]<class Raw>(std::span<const Raw> pixels) {
    const int skipped = rows.first * frame.columns;
    pixels = pixels.subspan(skipped, rows.size() * frame.columns);
    const auto store = [&]<class Staged>(Staged* staged) {
      if constexpr (std::is_same_v<Staged, Raw>) {
        cpu::copy_past_cache(std::as_bytes(pixels), staged + skipped);
      } else {
        std::ranges::copy(pixels, staged + skipped);
      }
    };
    is_staged_as_float(frame) ? store(static_cast<float*>(buffer)) : store(static_cast<std::uint16_t*>(buffer));
  });
}

}  // namespace

int best_batch_views(BackendKind kind, const ScanPlan& plan) {
  const ViewLayout& layout = plan.layout();
  const std::size_t pixels = std::max(layout.raw_pixels(), layout.columns * layout.rows);
  const std::size_t voxels = plan.slabs().front().grid.voxel_count();
  const std::size_t most = kind == BackendKind::cuda ? BackendOptions::kMostBatchViews : 32;
  // Every batch reads and writes the whole slab, so a large one earns more memory for its batches. It earns twice as
  // much if they would otherwise be so short that this took much of their time.
  constexpr std::size_t kUsualPixels = 80'000'000, kFewest = 4, kShort = 32;
  const std::size_t usual = std::bit_floor(std::clamp(std::max(kUsualPixels, voxels / 4) / pixels, kFewest, most));
  const std::size_t stretched = std::min(voxels / 2 / pixels, kShort) / kFewest * kFewest;
  return std::min(static_cast<int>(std::max(usual, stretched)), plan.views());
}

MemoryModel memory_model(BackendKind kind, const ScanPlan& plan, [[maybe_unused]] int device) {
  if constexpr (gpu::kBuilt) {
    if (kind == BackendKind::cuda) return gpu::memory_model(plan, device);
  }
  return [&plan](const BackendOptions& options) { return cpu::memory_need(plan, options); };
}

std::unique_ptr<Backend> make_backend(BackendKind kind, const ScanPlan& plan, const BackendOptions& options) {
  if constexpr (gpu::kBuilt) {
    if (kind == BackendKind::cuda) return gpu::make_backend(plan, options);
  }
  return cpu::make_backend(plan, options);
}

Volume to_host(Backend& backend, const Volume& volume) {
  if (volume.location == Location::host) return volume;
  const Volume host = Volume::zeros(volume.grid, volume.type);
  backend.download(volume, host.voxels<float>());
  return host;
}

bool is_read_in_place(const Frame& frame, const Backend& backend) {
  const bool has_staged_type = frame.type == PixelType::uint16 || frame.type == PixelType::float32;
  return has_staged_type && backend.reads_in_place(frame.pixels.get());
}

BatchView stage_frame(const Frame& frame, const FrameCorrection& correction, const PixelTables& tables,
                      const ViewPlan& plan, void* buffer, Span copied) {
  BatchView view{buffer, {}, plan};
  view.plan.is_float = is_staged_as_float(frame);
  view.plan.correction = correction;
  Span& rows = view.plan.panel_rows;
  if (correction.saturates()) {
    // The outline that fills saturated pixels may lie in any row. The first slab counts them all.
    rows = {0, frame.rows / tables.correction().binning - 1};
    if (plan.counted_rows.size() > 0) view.plan.counted_rows = rows;
  }
  const OpenField& open = correction.open_field;
  view.raw_rows = tables.raw_rows_for({open.nearest_row(rows.first), open.nearest_row(rows.last)});
  if (buffer == nullptr) {
    view.frame = frame.pixels;
    view.pixels = frame.pixels.get();
  } else if (!copied.contains(view.raw_rows.first) || !copied.contains(view.raw_rows.last)) {
    copy_rows(frame, view.raw_rows, buffer);
  }
  return view;
}

Span stage_rows_ahead(const Frame& frame, const PixelTables& tables, const ViewPlan& plan, void* buffer) {
  constexpr int kPixelsWorthACore = 1 << 17;
  const Span rows = tables.raw_rows_for(plan.panel_rows);
  if (rows.size() <= 0) return {};
  const tbb::blocked_range<int> all(rows.first, rows.last + 1, std::max(kPixelsWorthACore / frame.columns, 1));
  tbb::parallel_for(all, [&](const auto& part) { copy_rows(frame, {part.begin(), part.end() - 1}, buffer); });
  return rows;
}

}  // namespace conestream
