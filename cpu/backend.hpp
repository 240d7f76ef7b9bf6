#pragma once

#include <memory>

#include "stages/backend.hpp"
#include "stages/plan/scan_plan.hpp"

namespace conestream::cpu {

MemoryNeed memory_need(const ScanPlan& plan, const BackendOptions& options);

std::unique_ptr<Backend> make_backend(const ScanPlan& plan, const BackendOptions& options);

}  // namespace conestream::cpu
