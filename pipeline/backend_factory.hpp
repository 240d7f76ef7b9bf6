#pragma once

#include <memory>
#include <optional>

#include "core/frame.hpp"
#include "pipeline/backend_choice.hpp"
#include "stages/backend.hpp"
#include "stages/scan_plan.hpp"

namespace conestream {

/// The batch size at which a back end is at full speed within a bounded memory.
int best_batch_views(BackendKind kind, const ScanPlan& plan);

MemoryNeed backend_memory_need(BackendKind kind, const ScanPlan& plan, const BackendOptions& options);

std::unique_ptr<Backend> make_backend(BackendKind kind, const ScanPlan& plan, const BackendOptions& options);

/// Copies a frame into a buffer from Backend::allocate_frame(), and completes its plan with what the pixels say.
BatchView stage_frame(const Frame& frame, std::optional<double> dose, const PixelTables& tables, const ViewPlan& plan,
                      void* buffer);

}  // namespace conestream
