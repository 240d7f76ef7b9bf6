#include "pipeline/operators/argument_checks.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "core/support/memory.hpp"

namespace conestream {
namespace {

// Within these, kernels can count in 32 bits.
constexpr int kMostPixelsASide = 16384, kMostVoxelsASide = 8192;
constexpr std::size_t kMostVoxels = std::size_t{1} << 33;

/// Whether three vectors are finite, and span a volume.
bool are_independent(Vec3 a, Vec3 b, Vec3 c) {
  constexpr double kFlattest = 1e-6;
  return std::abs(dot(normalized(a), cross(normalized(b), normalized(c)))) > kFlattest;
}

}  // namespace

void check_grid(const Grid& grid) {
  const auto [least, most] = std::ranges::minmax(grid.size);
  if (least < 1 || most > kMostVoxelsASide || grid.voxel_count() > kMostVoxels) {
    throw InputError("a volume may have 1 to {} voxels a side and {} in all, not {}x{}x{}", kMostVoxelsASide,
                     kMostVoxels, grid.size[0], grid.size[1], grid.size[2]);
  }
  if (!std::isfinite(norm(grid.origin)) || !are_independent(grid.step[0], grid.step[1], grid.step[2])) {
    throw InputError("the volume's origin and steps must be finite, and its steps must not lie in one plane");
  }
}

void check_size(const ProjectionStack& stack) {
  if (std::min(stack.columns, stack.rows) < 1 || std::max(stack.columns, stack.rows) > kMostPixelsASide ||
      stack.poses.empty()) {
    throw InputError("a stack needs a view, of 1 to {} pixels a side, and this has {} of {}x{}", kMostPixelsASide,
                     stack.views(), stack.columns, stack.rows);
  }
}

void check_views(const ProjectionStack& stack, Views views) {
  std::vector<bool> is_named(stack.poses.size());
  for (const int view : views) {
    if (view < 0 || view >= stack.views())
      throw InputError("there is no view {}: they are 0 to {}", view, stack.views() - 1);
    if (is_named[view]) throw InputError("view {} is named twice", view);
    is_named[view] = true;
  }
}

void check_arguments(const ProjectionStack& stack, const Volume& volume, Views views) {
  check_grid(volume.grid);
  check_size(stack);
  check_views(stack, views);
  if (volume.type != PixelType::float32) throw InputError("the volume must be of float32");
  if (!volume.data || !stack.data) throw InputError("the {} a null pointer", volume.data ? "views are" : "volume is");
  check_poses(stack, views);
}

void check_gpu_limit(std::size_t needed_bytes, std::size_t left_bytes, std::string_view what) {
  if (needed_bytes > left_bytes) {
    throw InputError("{} needs {} of GPU memory, and gpu.memory_limit_gb leaves {}", what, format_bytes(needed_bytes),
                     format_bytes(left_bytes));
  }
}

void check_poses(const ProjectionStack& stack, Views views) {
  for (const int view : views) {
    const Pose& pose = stack.poses[view];
    if (!are_independent(pose.column_step, pose.row_step, pose.center - pose.source)) {
      throw InputError("the pose of view {} is not finite, or its source lies in the detector's plane", view);
    }
  }
}

}  // namespace conestream
