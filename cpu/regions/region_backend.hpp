#pragma once

#include <memory>

#include "stages/regions/region_backend.hpp"

namespace conestream::cpu {

std::unique_ptr<RegionBackend> make_region_backend();

}  // namespace conestream::cpu
