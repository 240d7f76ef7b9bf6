#include "core/volume.hpp"

#include <fmt/core.h>

#include "core/support/memory.hpp"

namespace conestream {

Volume Volume::zeros(const Grid& grid, PixelType type) {
  Volume volume{grid, type};
  require_host_memory(volume.bytes(), fmt::format("a volume of {}x{}x{}", grid.size[0], grid.size[1], grid.size[2]));
  volume.data = allocate_zeros(volume.bytes());
  return volume;
}

}  // namespace conestream
