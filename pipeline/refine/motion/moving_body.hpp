#pragma once

#include <array>

#include "pipeline/refine/motion/linear_views.hpp"
#include "stages/motion/path.hpp"
#include "stages/motion/upright_view.hpp"
#include "stages/motion/view_sums.hpp"

namespace conestream {

/// A volume of the whole body, and the views as that body saw them along some path.
///
/// A plain reconstruction takes most slow motion in as blur and streaks, and then fits its views whatever the path. So
/// the volume is flattened between its edges. Its residuals then hold the streaks, and point to the path that has none.
class MovingBody {
 public:
  /// The volume on `grid` begins as `start`. `views` must outlive this.
  MovingBody(Operators& operators, const ScanShape& shape, const LinearViews& views, const Grid& grid,
             const Volume& start, float tissue);

  const Volume& volume() const { return volume_; }

  /// What a body of bulk tissue with next to no detail would give for ViewSums::kDetail, over all views.
  double faint_detail() const;

  /// Places the views for the calls that follow.
  void follow(const Path& path);

  /// Adds the FDK of the residuals, and flattens the volume. It first goes on by `momentum` times its last change.
  /// Throws an InputError if FDK cannot work with the path.
  void fit(float momentum, int flattenings);

  /// Compares the fine detail of each view with that of the volume's projection.
  std::vector<ViewSums> compare();

 private:
  void keep_detail(const ProjectionStack& stack);

  Operators& operators_;
  const ScanShape& shape_;
  const LinearViews& views_;
  UprightDetector detector_;
  float tissue_;
  Volume volume_, before_, spare_, other_spare_;
  Volume upright_views_;
  ProjectionStack measured_, weights_, residuals_, blurred_, spare_views_;
  std::array<ProjectionStack, 3> details_;  ///< Plain, by x and by y.
};

}  // namespace conestream
