#pragma once

#include <memory>

#include "stages/scatter/scatter_backend.hpp"

namespace conestream::cpu {

std::unique_ptr<scatter::ScatterBackend> make_scatter_backend();

}  // namespace conestream::cpu
