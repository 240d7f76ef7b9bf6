#pragma once

#include <tbb/concurrent_queue.h>

#include <functional>
#include <future>
#include <memory>
#include <thread>
#include <vector>

#include "transport/http/reply_pieces.hpp"
#include "transport/sockets/bell.hpp"

namespace conestream {

/// Threads that make replies. They never touch a socket, so no client can hold one up.
class WorkerPool {
 public:
  /// Rings the bell whenever a job is done.
  WorkerPool(int threads, const Bell& bell) {
    for (int thread = 0; thread < threads; ++thread) {
      threads_.emplace_back([this, &bell] {
        while (const std::shared_ptr<Job> job = take()) {
          (*job)();
          bell.ring();
        }
      });
    }
  }

  ~WorkerPool() {
    for (std::size_t thread = 0; thread < threads_.size(); ++thread) jobs_.push(nullptr);
  }

  std::future<ReplyPiece> start(std::function<ReplyPiece()> work) {
    const auto job = std::make_shared<Job>(std::move(work));
    std::future<ReplyPiece> result = job->get_future();
    jobs_.push(job);
    return result;
  }

 private:
  using Job = std::packaged_task<ReplyPiece()>;

  std::shared_ptr<Job> take() {
    std::shared_ptr<Job> job;
    jobs_.pop(job);
    return job;
  }

  tbb::concurrent_bounded_queue<std::shared_ptr<Job>> jobs_;  ///< A null job ends a thread.
  std::vector<std::jthread> threads_;
};

}  // namespace conestream
