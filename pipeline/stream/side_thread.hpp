#pragma once

#include <tbb/concurrent_queue.h>

#include <functional>
#include <thread>

namespace conestream {

/// Runs jobs one after another, outside TBB's pool. They must not throw.
class SideThread {
 public:
  SideThread() = default;
  ~SideThread() { jobs_.push({}); }

  void post(std::function<void()> job) { jobs_.push(std::move(job)); }

 private:
  void run() {
    for (std::function<void()> job; jobs_.pop(job), job;) job();
  }

  tbb::concurrent_bounded_queue<std::function<void()>> jobs_;
  std::jthread thread_{[this] { run(); }};
};

}  // namespace conestream
