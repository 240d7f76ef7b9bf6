#pragma once

#include <cstdint>
#include <vector>

#include "core/setup/geometry.hpp"

namespace conestream {

struct Defect {
  enum class Kind {
    dead,      ///< Reads its dark level.
    stuck,     ///< Reads full scale.
    weak,      ///< Has 40% to 70% of its gain.
    noisy,     ///< Has a read noise of 1% of the flat.
    blinking,  ///< Its dark level jumps by 1% of the flat in a third of the frames.
  };

  int column = 0, row = 0;
  Kind kind = Kind::dead;
};

/// One pixel in 2,000 of all kinds, two 3x3 clusters, a dead column and half a dead row.
std::vector<Defect> typical_defects(int columns, int rows, std::uint64_t seed = 1);

/// The poses of a C-arm that sags as it turns. The detector strays up to `sway_mm` along each of its edges and rolls by
/// a tenth as many degrees, and the source strays half as far. The reported angles stay as they were.
Geometry with_sway(Geometry geometry, double sway_mm);

}  // namespace conestream
