#pragma once

#include <cstddef>
#include <optional>
#include <vector>

namespace conestream {

struct GpuSettings {
  std::vector<int> devices{0};              ///< Each takes a slab of the volume.
  std::optional<std::size_t> memory_limit;  ///< In bytes, on each GPU. Without one, it is what is free.

  bool operator==(const GpuSettings&) const = default;
};

}  // namespace conestream
