#pragma once

#include "pipeline/refine/body/whole_body.hpp"
#include "pipeline/refine/detail/metal.hpp"

namespace conestream {

struct FindResiduals;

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

  // Each of these returns residuals that are valid until the next call. `spare` is overwritten.

  /// It must be the first.
  const ProjectionStack& residuals_of_base();

  /// Noisy rays count for less.
  const ProjectionStack& weighted_residuals(const Volume& volume, const Volume& spare);

  /// Of the base or of a volume, with metal in it. All rays count fully.
  const ProjectionStack& residuals_with(const Metal& metal);
  const ProjectionStack& residuals_with(const Metal& metal, const Volume& volume, const Volume& spare);

  /// After residuals_with(): the same, with noisy rays and those through metal counting for less. While the residuals
  /// still hold all the anatomy, they must be bridged where they lose weight.
  const ProjectionStack& weighted();
  const ProjectionStack& weighted_and_bridged();

 private:
  void project(const Volume& volume, const Volume& spare, const Metal* metal);
  const ProjectionStack& compare_with(const Metal& metal);
  FindResiduals comparison() const;
  float usual_variance() const;
  const ProjectionStack& faded();

  Operators& operators_;
  const BeamModel& beam_;
  const MeasuredViews& views_;
  int fan_axis_;
  Volume base_;
  ProjectionStack base_attenuation_, base_hardness_, rays_, hardness_, metal_paths_;
};

}  // namespace conestream
