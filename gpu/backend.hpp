#pragma once

#include <functional>
#include <memory>

#include "stages/backend.hpp"
#include "stages/plan/scan_plan.hpp"

namespace conestream::gpu {

/// The plan must outlive the result.
std::function<MemoryNeed(const BackendOptions&)> memory_model(const ScanPlan& plan, int device);

/// Throws an InputError if there is no such GPU.
std::size_t free_memory(int device);

std::unique_ptr<Backend> make_backend(const ScanPlan& plan, const BackendOptions& options);

}  // namespace conestream::gpu
