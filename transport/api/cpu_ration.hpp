#pragma once

#include <chrono>
#include <functional>
#include <mutex>

namespace conestream {

/// Keeps clients' heavy work off the cores that a live scan needs: jobs run one at a time, on one thread, with rests
/// in between. However many clients ask, they get a fifth of one core.
class CpuRation {
 public:
  void run(const std::function<void()>& job);

 private:
  std::mutex mutex_;
  std::chrono::steady_clock::time_point rested_at_;
};

}  // namespace conestream
