#include "stages/touched_memory.hpp"

#include <tbb/parallel_for.h>

#include "core/memory.hpp"

namespace conestream {

std::shared_ptr<void> allocate_touched(std::size_t bytes) {
  constexpr std::size_t kPage = 4 << 10, kHugePage = 2 << 20;
  std::shared_ptr<void> memory = allocate_zeros(bytes);
  auto* const first = static_cast<std::byte*>(memory.get());
  tbb::parallel_for(std::size_t{0}, bytes, kHugePage, [=](std::size_t start) {
    for (std::size_t at = start; at < std::min(start + kHugePage, bytes); at += kPage) first[at] = {};
  });
  return memory;
}

}  // namespace conestream
