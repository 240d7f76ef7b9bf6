#pragma once

#include <optional>

#include "pipeline/refine/detail/fine_plan.hpp"
#include "pipeline/refine/views/beam_model.hpp"

namespace conestream {

/// The metal in a volume at full resolution, in a box that holds all of it.
///
/// Rays through metal are too uncertain to count fully for the tissue, but they are all that the metal itself has. So
/// in each pass the metal is lifted out, the tissue and the metal each take their own step, and it is put back.
class Metal {
 public:
  /// None unless the volume has a little of something far denser than any bone. `noise` is that of its voxels.
  /// `plan` must outlive the result.
  static std::optional<Metal> find(Operators& operators, const Volume& volume, const FinePlan& plan, TissueScale tissue,
                                   float noise);

  /// Takes the metal as this volume has it, and leaves only tissue there.
  void lift_out_of(const Volume& volume);

  /// Keeps the metal, and takes this volume for the tissue in which it lies.
  void lay_on(const Volume& tissue);

  // These three are for after one of those two.

  /// What the metal attenuates beyond the tissue, on the box's grid.
  const Volume& excess() const { return excess_; }
  /// On the box's grid. It is valid until the next call.
  const Volume& hardness() const;
  void add_hardness_to(const Volume& hardness) const { add_hardness(hardness, first_); }

  /// Adds the FDK of the residuals to the metal, and decides anew which voxels it fills.
  void improve(const ProjectionStack& residuals, float step);

  /// Sets the metal's voxels to the tissue around them, or to the metal itself.
  void cover_in(const Volume& volume) const;
  void put_back_in(const Volume& volume) const;

 private:
  Metal(Operators& operators, const Volume& volume, const FinePlan& plan, const Grid& box, Index3 first,
        TissueScale tissue, float least_peak);

  void outline(float push);
  void add_hardness(const Volume& hardness, Index3 first) const;

  Operators& operators_;
  const FinePlan& plan_;
  Index3 first_;  ///< Where the box starts in the volume.
  TissueScale usual_;
  float least_peak_;
  Volume values_, peaks_, mask_, tissue_, excess_, spare_;
};

}  // namespace conestream
