#include "cpu/device.hpp"

#include <fmt/core.h>
#include <hwy/targets.h>
#include <tbb/task_arena.h>

namespace conestream::cpu {

std::string device_name() {
  return fmt::format("{} threads, {}", tbb::this_task_arena::max_concurrency(),
                     hwy::TargetName(hwy::SupportedAndGeneratedTargets().front()));
}

}  // namespace conestream::cpu
