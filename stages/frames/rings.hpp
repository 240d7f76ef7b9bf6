#pragma once

#include "core/image.hpp"
#include "core/support/buffer_pool.hpp"
#include "stages/plan/scan_plan.hpp"

namespace conestream {

/// A pixel with the wrong gain stands out from its row in the mean view. So does an object that is concentric with the
/// axis, such as a rod or a tube. That is told apart, and kept, because it shows on both sides of the axis alike.
class RingFinder {
 public:
  /// The plan must outlive this.
  explicit RingFinder(const ScanPlan& plan);

  /// What to subtract from every view's line integrals, from their mean over all views.
  Image<float> offsets(const Image<float>& mean_view);

 private:
  const ScanPlan& plan_;
  BufferPool planes_;  ///< Fresh memory would take longer to map than the medians take.
};

}  // namespace conestream
