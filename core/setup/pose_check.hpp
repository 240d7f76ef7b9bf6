#pragma once

#include <cmath>
#include <string>

#include "core/geometry/pose.hpp"
#include "core/setup/fwd.hpp"

namespace conestream {

/// The pose of a frame whose tracker has lost sight. Unlike no pose at all, it shows that the scan is tracked.
constexpr Pose kLostPose{.source = {NAN, NAN, NAN}};
inline bool is_lost(const Pose& pose) { return std::isnan(pose.source.x); }

/// Why this cannot be the pose of the detector's upright picture. Empty if it can.
std::string why_unfit(const Pose& upright, const Detector& detector);

}  // namespace conestream
