#pragma once

#include <span>
#include <vector>

#include "core/geometry/pose.hpp"
#include "core/scan/refinement_facts.hpp"

namespace conestream {

/// Where the patient was in each view: turned about a pivot, and then shifted.
using Path = std::vector<ViewMotion>;

/// `path` plus `weight` times `other`, view by view.
Path plus(Path path, double weight, const Path& other);

/// The scanner's poses as the patient sees them.
std::vector<Pose> seen_from(const Path& path, Vec3 pivot, std::span<const Pose> poses);

/// The frames cannot tell where the patient lay, nor a large patient from one who followed the source round. This takes
/// out the mean shift, the mean turn, and the mean shift towards the source.
Path with_mean_and_scale_held(Path path, Vec3 pivot, std::span<const Pose> poses);

}  // namespace conestream
