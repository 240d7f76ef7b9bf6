#pragma once

#include <tbb/concurrent_queue.h>

#include <functional>
#include <future>
#include <memory>
#include <thread>

namespace conestream {

/// The value of a job that runs elsewhere. Going out of scope waits for the job, which may use its caller's variables.
template <class Value>
struct Awaited {
  std::future<Value> future;

  ~Awaited() {
    if (future.valid()) future.wait();
  }
};

/// Runs jobs one after another, outside TBB's pool.
class SideThread {
 public:
  SideThread() = default;
  ~SideThread() { jobs_.push({}); }

  /// The job must not throw.
  void post(std::function<void()> job) { jobs_.push(std::move(job)); }

  template <class Job>
  Awaited<std::invoke_result_t<Job>> start(Job job) {
    const auto task = std::make_shared<std::packaged_task<std::invoke_result_t<Job>()>>(std::move(job));
    auto future = task->get_future();
    post([task] { (*task)(); });
    return {std::move(future)};
  }

 private:
  void run() {
    for (std::function<void()> job; jobs_.pop(job), job;) job();
  }

  tbb::concurrent_bounded_queue<std::function<void()>> jobs_;
  std::jthread thread_{[this] { run(); }};
};

}  // namespace conestream
