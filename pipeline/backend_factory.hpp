#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "core/frame.hpp"
#include "pipeline/backend_choice.hpp"
#include "stages/backend.hpp"
#include "stages/plan/scan_plan.hpp"

namespace conestream {

/// The batch size at which a back end is at full speed within a bounded memory.
int best_batch_views(BackendKind kind, const ScanPlan& plan);

/// Says what a back end would need with these options. It is slow to make and quick to ask. The plan must outlive it.
using MemoryModel = std::function<MemoryNeed(const BackendOptions&)>;
MemoryModel memory_model(BackendKind kind, const ScanPlan& plan, int device);

std::unique_ptr<Backend> make_backend(BackendKind kind, const ScanPlan& plan, const BackendOptions& options);
using BackendMaker = std::function<decltype(make_backend)>;

/// One of the back end's volumes in host memory: itself, or a copy.
Volume to_host(Backend& backend, const Volume& volume);

/// Whether the back end takes this frame as it is and where it lies.
bool is_read_in_place(const Frame& frame, const Backend& backend);

/// Copies the rows that its plan needs of a frame into a buffer of ViewLayout::frame_bytes(), and completes its plan
/// with what the pixels say. `copied` are rows that the buffer has already. Without a buffer, the frame stays in place.
BatchView stage_frame(const Frame& frame, const FrameCorrection& correction, const PixelTables& tables,
                      const ViewPlan& plan, void* buffer, Span copied = {});

/// Copies the rows that a frame will need unless it needs a correction, on several cores, and returns them.
Span stage_rows_ahead(const Frame& frame, const PixelTables& tables, const ViewPlan& plan, void* buffer);

}  // namespace conestream
