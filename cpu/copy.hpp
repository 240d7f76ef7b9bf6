#pragma once

#include <cstddef>
#include <span>

namespace conestream::cpu {

/// For data that this core will not read again. An ordinary copy first reads what it is about to overwrite.
void copy_past_cache(std::span<const std::byte> from, void* to);

}  // namespace conestream::cpu
