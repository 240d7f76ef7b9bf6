#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

namespace conestream {

/// In bytes.
struct MemoryNeed {
  std::size_t host = 0, gpu = 0;
};

/// The machine's memory, or the limit set on this process if that is less.
std::size_t host_memory_limit();

/// Throws an InputError that names `what` if it needs more than host_memory_limit().
void require_host_memory(std::size_t bytes, std::string_view what);

/// A page-aligned block for a volume or a batch of views, on huge pages where the system has them.
std::shared_ptr<void> allocate_zeros(std::size_t bytes);

/// Such as "1.2 GB".
std::string format_bytes(std::size_t bytes);

}  // namespace conestream
