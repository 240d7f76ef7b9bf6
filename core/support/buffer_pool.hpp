#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

namespace conestream {

/// Reuses buffers that are slow to make. A buffer comes back when its last holder lets go, from any thread, and may
/// outlive the pool. The pool keeps `kept` of them, and makes more for as long as all are out.
class BufferPool {
 public:
  using Buffer = std::shared_ptr<void>;

  BufferPool(std::function<Buffer()> allocate, int kept);

  Buffer take();

 private:
  struct Shelf {
    std::mutex mutex;
    std::vector<Buffer> buffers;
    std::size_t capacity = 0;
  };

  std::function<Buffer()> allocate_;
  std::shared_ptr<Shelf> shelf_ = std::make_shared<Shelf>();
};

}  // namespace conestream
