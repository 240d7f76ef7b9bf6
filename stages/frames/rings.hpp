#pragma once

#include "core/image.hpp"
#include "stages/plan/scan_plan.hpp"

namespace conestream {

/// What to subtract from every view's line integrals to remove rings, from their sum over `views` views.
///
/// A pixel with the wrong gain stands out from its row in the mean view. So does an object that is concentric with the
/// axis, such as a rod or a tube. That is told apart, and kept, because it shows on both sides of the axis alike.
Image<float> ring_offsets(const Image<float>& sum, int views, const ScanPlan& plan);

}  // namespace conestream
