#pragma once

#include <memory>

#include "stages/projection/projector.hpp"

namespace conestream::gpu {

std::unique_ptr<Projector> make_projector(const ProjectorOptions& options);

/// See Operators::await_foreign().
void await_foreign(const void* pointer, int device);

}  // namespace conestream::gpu
