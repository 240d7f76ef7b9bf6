#pragma once

#include <memory>

#include "stages/backend.hpp"
#include "stages/plan/scan_plan.hpp"

namespace conestream::gpu {

MemoryNeed memory_need(const ScanPlan& plan, const BackendOptions& options);

/// Throws an InputError if there is no such GPU.
std::size_t free_memory(int device);

std::unique_ptr<Backend> make_backend(const ScanPlan& plan, const BackendOptions& options);

}  // namespace conestream::gpu
