#pragma once

#include <string_view>

#include "stages/projection/projection_stack.hpp"

/// Each throws an InputError that names what no kernel could work with.
namespace conestream {

void check_grid(const Grid& grid);
void check_size(const ProjectionStack& stack);
void check_views(const ProjectionStack& stack, Views views);
void check_poses(const ProjectionStack& stack, Views views);

/// All of those.
void check_arguments(const ProjectionStack& stack, const Volume& volume, Views views);

void check_gpu_limit(std::size_t needed_bytes, std::size_t left_bytes, std::string_view what);

}  // namespace conestream
