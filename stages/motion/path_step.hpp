#pragma once

#include "stages/motion/path.hpp"
#include "stages/motion/view_sums.hpp"

namespace conestream {

struct PathStep {
  Path change;
  double explained = 0;  ///< The share of the residuals' squares that it would take away.
};

/// The sizes on which a step is taken.
struct PathScales {
  double lever_mm = 0;  ///< A turn counts for as much as it moves a point this far from the pivot.
  double voxel_mm = 0;
  std::vector<Vec3> to_source;  ///< For each view, a unit vector from the pivot.
};

/// One damped Gauss-Newton step for all views together. The path is kept smooth, except where it plainly jerks, and no
/// view moves by as much as a voxel.
PathStep find_path_step(const Path& path, std::span<const ViewSums> sums, const PathScales& scales);

}  // namespace conestream
