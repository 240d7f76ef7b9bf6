#include "core/support/buffer_pool.hpp"

namespace conestream {

BufferPool::BufferPool(std::function<Buffer()> allocate, int kept) : allocate_(std::move(allocate)) {
  shelf_->capacity = kept;
  while (shelf_->buffers.size() < shelf_->capacity) shelf_->buffers.push_back(allocate_());
}

BufferPool::Buffer BufferPool::take() {
  Buffer buffer;
  if (const std::scoped_lock lock(shelf_->mutex); !shelf_->buffers.empty()) {
    buffer = std::move(shelf_->buffers.back());
    shelf_->buffers.pop_back();
  }
  if (!buffer) buffer = allocate_();
  return {buffer.get(), [shelf = shelf_, buffer](void*) {
            const std::scoped_lock lock(shelf->mutex);
            if (shelf->buffers.size() < shelf->capacity) shelf->buffers.push_back(buffer);
          }};
}

}  // namespace conestream
