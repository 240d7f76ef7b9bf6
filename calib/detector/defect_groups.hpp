#pragma once

#include <vector>

#include "core/image.hpp"
#include "stages/flat_field/flaw.hpp"

namespace conestream {

struct DefectGroups {
  std::vector<Rectangle> lines;    ///< Stretches of a column or a row.
  std::vector<int> cluster_sizes;  ///< Of bad pixels that touch, outside the lines.
  int singles = 0;
};

/// Also marks the short gaps in each line as bad: its pixels share the wire that failed.
DefectGroups group_defects(Image<Flaw>& flaws);

}  // namespace conestream
