#pragma once

#include <vector>

#include "pipeline/refine/views/beam_model.hpp"
#include "stages/steps/ray_steps.hpp"

namespace conestream {

/// Fits a volume of the whole body to a few dozen of the views, by ordered-subset SART. It stays non-negative.
class BodyFit {
 public:
  /// `beam` and `views` must outlive this. The views' pixels should match the voxels.
  BodyFit(Operators& operators, const BeamModel& beam, const MeasuredViews& views, const Grid& grid, int subsets,
          int views_a_subset);

  /// How much the views see of each voxel.
  const Volume& coverage() const { return coverage_; }

  /// Says how each ray's residual is to be shared among its voxels. Call it before the first sweep, and after a change.
  void set_mobility(const Volume& mobility);

  /// Goes through each subset once.
  void sweep(const Volume& body);

 private:
  struct Subset {
    ViewSubset pattern;
    std::vector<int> views;
    Volume step_sizes;
  };

  void update_hardness(const Volume& body);

  Operators& operators_;
  const BeamModel& beam_;
  const MeasuredViews& views_;
  std::vector<Subset> subsets_;
  std::vector<int> used_views_;
  Volume coverage_, mobility_, backprojection_;
  Volume hardness_;  ///< It has no data before the first sweep, or without a spectrum.
  ProjectionStack rays_, lengths_, hardness_integrals_;
};

}  // namespace conestream
