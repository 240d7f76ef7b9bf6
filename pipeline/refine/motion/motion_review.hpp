#pragma once

#include "pipeline/refine/body/whole_body.hpp"
#include "stages/motion/path.hpp"

namespace conestream {

struct MotionReview {
  double misfit = 0;  ///< As in RefinementFacts, after any correction.
  Path path;          ///< Empty unless motion was corrected.
  Findings findings;
};

/// Measures how well the frames fit one still body, and looks for motion if they do not, or if `refine.motion` is set.
///
/// With that set, and if they then fit better, it moves the poses in `shape` and in `finest` to where the patient saw
/// them, and finds `body` and its scatter anew. `advance` hears the share that is done.
MotionReview review_motion(Operators& operators, const MeasuredScan& scan, ScanShape& shape, BeamModel& beam,
                           MeasuredViews& finest, WholeBody& body, const std::function<void(double)>& advance);

}  // namespace conestream
