#pragma once

#include <algorithm>
#include <cmath>

#include "pipeline/refine/body/whole_body.hpp"
#include "pipeline/refine/motion/linear_views.hpp"
#include "stages/motion/path_step.hpp"

namespace conestream {

/// How well one volume can explain all views, if the patient took a certain path.
struct PathFit {
  double squared_misfit = 0;  ///< It is below 0 if all that the volume leaves is noise.
  double share_of_poses = 0;  ///< Of the residuals' squares, what a small change of the poses would take away.
  Volume volume;              ///< That volume, on the coarsest grid.

  /// As in RefinementFacts.
  double misfit() const { return std::sqrt(std::max(squared_misfit, 0.0)); }
};

/// Finds the patient's path by turns of fitting the volume and moving the views, on finer and finer grids.
/// Each call throws an InputError if FDK cannot work with the path.
class MotionSearch {
 public:
  /// All must outlive this.
  MotionSearch(Operators& operators, const ScanShape& shape, const BeamModel& beam, const MeasuredViews& finest,
               const WholeBody& body);

  int levels() const { return static_cast<int>(grids_.size()); }

  /// Every path is judged in the same way: from the whole body on, and with nothing that favours a sharp volume.
  PathFit judge(const Path& path);

  /// Goes on from the volume of the last call. `advance` hears the share that is done.
  Path improve(Path path, int level, const std::function<void(double)>& advance);

 private:
  PathScales scales_for(const Grid& grid) const;

  Operators& operators_;
  const ScanShape& shape_;
  const BeamModel& beam_;
  const MeasuredViews& finest_;
  const WholeBody& body_;
  std::vector<Grid> grids_;
  LinearViews coarse_views_;
  Volume volume_;
};

}  // namespace conestream
