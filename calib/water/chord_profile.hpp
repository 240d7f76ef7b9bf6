#pragma once

#include <vector>

#include "calib/scan.hpp"

namespace conestream {

/// What the rays in the orbit's plane measure, by how far they pass from the centre of a cylinder along the axis.
struct ChordProfile {
  std::vector<double> distances_mm, integrals;  ///< From the centre out to where the wall may begin.
  double off_center_mm = 0;
  double unevenness = 0;  ///< The usual difference between a group of rays and the profile, over the largest integral.
};

/// It needs no sight of the cylinder's edge. Rays through a table, which are the fewer, have little say.
/// Throws an InputError if the scan shows nothing like a cylinder.
ChordProfile chord_profile(const RecordedScan& scan);

}  // namespace conestream
