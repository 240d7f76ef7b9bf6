#pragma once

#include <map>
#include <string>

#include "core/scan/findings.hpp"
#include "core/setup/geometry.hpp"
#include "stages/tracking/pose_track.hpp"

namespace conestream {

struct TrackedGeometry {
  Geometry geometry;                    ///< As if a table had given the poses.
  std::map<int, std::string> left_out;  ///< Views whose frames have no known place, and why.
  Findings findings;
};

/// The geometry of a scan of which at least one frame has its own pose, or says that it was lost.
/// docs/navigation.md has the rules. Throws an InputError if there are poses, and none of them can be trusted.
TrackedGeometry tracked_geometry(const Setup& setup, const FrameWhereabouts& frames);

}  // namespace conestream
