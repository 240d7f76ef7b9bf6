#pragma once

#include <memory>

#include "stages/regions/region_backend.hpp"

namespace conestream::gpu {

std::unique_ptr<RegionBackend> make_region_backend();

/// A copy in host memory of a mask on the GPU.
Mask download(const Mask& mask);

}  // namespace conestream::gpu
