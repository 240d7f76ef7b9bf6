#pragma once

#include <memory>

#include "stages/scatter/scatter_backend.hpp"

namespace conestream::gpu {

std::unique_ptr<scatter::ScatterBackend> make_scatter_backend(int device);

}  // namespace conestream::gpu
