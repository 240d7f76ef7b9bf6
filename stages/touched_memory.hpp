#pragma once

#include <cstddef>
#include <memory>

namespace conestream {

/// Makes the pages of fresh memory exist, on all cores. The caller may hold a lock.
void touch_pages(void* zeros, std::size_t bytes);

/// Zeros whose pages all exist. Pinning or a download would fault them in one by one, on one core.
std::shared_ptr<void> allocate_touched(std::size_t bytes);

/// On all cores.
void zero(void* memory, std::size_t bytes);

}  // namespace conestream
