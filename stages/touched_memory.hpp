#pragma once

#include <cstddef>
#include <memory>

namespace conestream {

/// Zeros whose pages all exist. Pinning or a download would fault them in one by one, on one core.
std::shared_ptr<void> allocate_touched(std::size_t bytes);

}  // namespace conestream
