#include "stages/touched_memory.hpp"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <cstring>

#include "core/support/memory.hpp"

namespace conestream {

void touch_pages(void* zeros, std::size_t bytes) {
  constexpr std::size_t kPage = 4 << 10, kHugePage = 2 << 20;
  auto* const first = static_cast<std::byte*>(zeros);
  const auto touch = [=](std::size_t start) {
    for (std::size_t at = start; at < std::min(start + kHugePage, bytes); at += kPage) first[at] = {};
  };
  // Other work that this thread took up meanwhile could want the caller's lock.
  tbb::this_task_arena::isolate([&] { tbb::parallel_for(std::size_t{0}, bytes, kHugePage, touch); });
}

std::shared_ptr<void> allocate_touched(std::size_t bytes) {
  std::shared_ptr<void> memory = allocate_zeros(bytes);
  touch_pages(memory.get(), bytes);
  return memory;
}

void zero(void* memory, std::size_t bytes) {
  constexpr std::size_t kBytesWorthACore = 1 << 20;
  tbb::parallel_for(tbb::blocked_range<std::size_t>(0, bytes, kBytesWorthACore), [memory](const auto& part) {
    std::memset(static_cast<std::byte*>(memory) + part.begin(), 0, part.size());
  });
}

}  // namespace conestream
