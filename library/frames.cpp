#include "library/frames.hpp"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "config/limits.hpp"
#include "core/scan/message.hpp"
#include "core/setup/pose_check.hpp"
#include "core/support/memory.hpp"
#include "cpu/copy.hpp"
#include "gpu/device.hpp"
#include "library/boundary.hpp"
#include "stages/frames/frame_check.hpp"

namespace conestream::detail {
namespace {

Frame shape_of(const FrameView& view) { return {to_pixel_type(view.type), view.columns, view.rows}; }

std::ptrdiff_t sample_bytes(const FrameView& view) {
  return static_cast<std::ptrdiff_t>(size_of(to_pixel_type(view.type)));
}

std::ptrdiff_t column_stride(const FrameView& view) { return view.column_stride.value_or(sample_bytes(view)); }
std::ptrdiff_t row_span(const FrameView& view) { return view.columns * std::abs(column_stride(view)); }
std::ptrdiff_t row_stride(const FrameView& view) { return view.row_stride.value_or(row_span(view)); }

bool has_packed_rows(const FrameView& view) { return column_stride(view) == sample_bytes(view) && !view.swapped_bytes; }

template <std::size_t kBytes>
void gather_row(const FrameView& view, const std::byte* from, std::byte* to) {
  const std::ptrdiff_t stride = column_stride(view);
  for (int column = 0; column < view.columns; ++column, from += stride, to += kBytes) {
    std::memcpy(to, from, kBytes);
    if (view.swapped_bytes) std::reverse(to, to + kBytes);
  }
}

void pack_rows(const FrameView& view, int first, int end, void* frame) {
  const std::ptrdiff_t row_bytes = shape_of(view).bytes() / view.rows;
  const std::byte* from = static_cast<const std::byte*>(view.pixels) + first * row_stride(view);
  std::byte* to = static_cast<std::byte*>(frame) + first * row_bytes;
  if (is_packed(view)) return cpu::copy_past_cache(std::span(from, (end - first) * row_bytes), to);
  for (int row = first; row < end; ++row, from += row_stride(view), to += row_bytes) {
    if (has_packed_rows(view)) {
      std::memcpy(to, from, row_bytes);
    } else {
      visit_pixel_type(to_pixel_type(view.type), [&](auto zero) { gather_row<sizeof zero>(view, from, to); });
    }
  }
}

}  // namespace

void check_frame_view(const FrameView& view, const Detector& detector) {
  check_frame_size(shape_of(view), detector);
  if (view.pixels == nullptr) throw InputError("the frame's pixels are a null pointer");
  // A stride that was counted in pixels makes the rows overlap.
  const std::ptrdiff_t apart = std::abs(row_stride(view));
  if (column_stride(view) == sample_bytes(view) && apart > 0 && apart < row_span(view)) {
    throw InputError("the frame's rows have {} bytes, but lie {} bytes apart", row_span(view), apart);
  }
}

void check_readings(const Readings& readings) {
  if (const auto angle = readings.angle_deg; angle && !(std::abs(*angle) <= limits::kAngleDeg.most)) {
    throw InputError("the angle {} is out of range", *angle);
  }
  if (const auto dose = readings.dose; dose && !(*dose > 0 && std::isfinite(*dose))) {
    throw InputError("the dose must be a finite number above 0, not {}", *dose);
  }
  check_kv(readings.kv);
}

std::optional<Pose> pose_in(const Readings& readings) {
  const auto is_nan = [](double number) { return std::isnan(number); };
  if (!readings.pose) return std::nullopt;
  return std::ranges::any_of(*readings.pose, is_nan) ? kLostPose : pose_from(*readings.pose);
}

void check_frame_count(std::size_t count, const Geometry& geometry) {
  if (std::cmp_equal(count, geometry.views())) return;
  throw InputError("there are {} frames, but the geometry has {} views", count, geometry.views());
}

bool is_packed(const FrameView& view) {
  return has_packed_rows(view) && row_stride(view) == row_span(view) &&
         reinterpret_cast<std::uintptr_t>(view.pixels) % sample_bytes(view) == 0;
}

Frame frame_of(const FrameView& view, const std::shared_ptr<const void>& owner) {
  Frame frame = shape_of(view);
  if (is_packed(view)) {
    frame.pixels = {owner, view.pixels};
  } else {
    const std::shared_ptr<std::byte[]> copy(new std::byte[frame.bytes()]);
    pack_rows(view, 0, view.rows, copy.get());
    frame.pixels = {copy, copy.get()};
  }
  return frame;
}

std::shared_ptr<void> allocate_frames(BackendKind backend, std::size_t bytes) {
  if (bytes == 0) throw InputError("frames need more than 0 bytes");
  require_host_memory(bytes, "keeping the frames");
  if constexpr (gpu::kBuilt) {
    if (backend == BackendKind::cuda) return gpu::allocate_pinned(bytes);
  }
  return allocate_zeros(bytes);
}

std::shared_ptr<void> FrameCopies::place_for(int view, const Frame& shape, BackendKind reader) {
  std::shared_ptr<void>& block = blocks_[{shape.bytes(), reader}];
  if (!block) block = allocate_frames(reader, views_ * shape.bytes());
  return {block, static_cast<std::byte*>(block.get()) + view * shape.bytes()};
}

/// The checks of a frame, and its refinement, read it on the host. The bus carries both ways at once, so the way back
/// costs little.
Frame FrameCopies::copy_from_gpu(int view, const FrameView& frame, [[maybe_unused]] void* cuda_stream) {
  if (!has_packed_rows(frame) || row_stride(frame) < row_span(frame)) {
    throw InputError("a frame in GPU memory must have its rows in order, and nothing between their pixels");
  }
  Frame copied = shape_of(frame);
  const std::shared_ptr<void> place = place_for(view, copied, BackendKind::cuda);
  if constexpr (gpu::kBuilt) {
    gpu::download_rows(frame.pixels, row_stride(frame), row_span(frame), frame.rows, cuda_stream, place.get());
  }
  copied.pixels = place;
  return copied;
}

Frame FrameCopies::copy(int view, const FrameView& frame) {
  constexpr std::size_t kBytesPerTask = 1 << 18;
  Frame copied = shape_of(frame);
  const std::size_t bytes = copied.bytes();
  // Pinning a whole scan's worth would hold up the first frame.
  const std::shared_ptr<void> place = place_for(view, copied, BackendKind::cpu);
  const tbb::blocked_range<int> rows(0, frame.rows, std::max<std::size_t>(kBytesPerTask * frame.rows / bytes, 1));
  // The caller holds a lock, and must not pick up one of its own tasks that wants it too.
  tbb::this_task_arena::isolate([&] {
    tbb::parallel_for(rows, [&](const auto& part) { pack_rows(frame, part.begin(), part.end(), place.get()); });
  });
  copied.pixels = place;
  return copied;
}

}  // namespace conestream::detail
