#pragma once

#include <vector>

#include "calib/beads/pose_fit.hpp"
#include "calib/beads/rigid_motion.hpp"

namespace conestream {

/// One view's nominal pose, and the spots found in it.
struct SpottedView {
  Panel nominal;
  std::vector<Spot> spots;
};

struct Match {
  Deviation deviation;
  int beads = 0;  ///< Those that the fitted pose puts on a spot.
};

/// Tells which spot is which bead of a table.
class Matcher {
 public:
  /// `any_view` sets the scale.
  Matcher(std::vector<Bead> beads, const Panel& any_view);

  /// The motion that takes the table to where the phantom stands in the nominal geometry. The phantom may have any
  /// twist about z. Of placements that a symmetric phantom fits equally well, the least twisted wins.
  RigidMotion locate(const std::vector<SpottedView>& views) const;

  /// A pose good to about a pixel. The view's nominal pose is in the table's frame, and may be off by any sway.
  Match match(const SpottedView& view) const;

 private:
  struct Vote {
    Spot shift;
    int count = 0;
  };

  Vote best_shift(const Panel& panel, const std::vector<Spot>& spots) const;
  std::vector<Sighting> pair_up(const Panel& panel, const std::vector<Spot>& spots, double tolerance) const;
  std::vector<RigidMotion> likely_placements(const std::vector<SpottedView>& views) const;
  int refine(RigidMotion& placement, const std::vector<SpottedView>& views) const;

  std::vector<Bead> beads_;
  Vec3 middle_;
  double tolerance_ = 0;  ///< How far a shadow may be from its spot at first, in pixels.
};

}  // namespace conestream
