#pragma once

#include "pipeline/refine/whole_body.hpp"

namespace conestream {

/// Predicts the finest views from a volume at full resolution, which need not hold the whole body.
///
/// The whole body is the base, and the fine volume is projected only as far as it differs from that. So nothing is cut
/// off at its sides, and the residuals have no truncation left in them.
class DetailModel {
 public:
  /// `beam` and `views` must outlive this.
  DetailModel(Operators& operators, const BeamModel& beam, const MeasuredViews& views, const WholeBody& body,
              const ScanShape& shape, const Grid& grid);

  /// The body on the fine grid.
  const Volume& base() const { return base_; }

  /// The residuals of base(). They stay valid until the next call.
  const ProjectionStack& residuals_of_base();

  /// The same of any volume, with noisy rays counting for less. `spare` is overwritten.
  const ProjectionStack& weighted_residuals(const Volume& volume, const Volume& spare);

 private:
  const ProjectionStack& compare(float usual_variance);

  Operators& operators_;
  const BeamModel& beam_;
  const MeasuredViews& views_;
  Volume base_;
  ProjectionStack base_attenuation_, base_hardness_, rays_, hardness_;
};

}  // namespace conestream
