#include "transport/api/cpu_ration.hpp"

#include <tbb/task_arena.h>

#include <thread>

namespace conestream {

void CpuRation::run(const std::function<void()>& job) {
  using Clock = std::chrono::steady_clock;
  constexpr int kRestPerWork = 4;
  const std::scoped_lock lock(mutex_);
  std::this_thread::sleep_until(rested_at_);
  const Clock::time_point start = Clock::now();
  tbb::task_arena(1).execute(job);
  rested_at_ = Clock::now() + kRestPerWork * (Clock::now() - start);
}

}  // namespace conestream
