#pragma once

#include <string_view>

#include "stages/projection/projection_stack.hpp"

/// Each throws an InputError that names what no kernel could work with.
namespace conestream {

void check_grid(const Grid& grid);
void check_size(const ProjectionStack& stack);
void check_views(const ProjectionStack& stack, Views views);
void check_poses(const ProjectionStack& stack, Views views);

/// Makes all four checks, and checks the volume's type and that both have data.
void check_arguments(const ProjectionStack& stack, const Volume& volume, Views views);

/// `left_bytes` is what gpu.memory_limit_gb leaves, and `what` begins the message.
void check_gpu_limit(std::size_t needed_bytes, std::size_t left_bytes, std::string_view what);

}  // namespace conestream
