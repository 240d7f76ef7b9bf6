#pragma once

#include <functional>

#include "pipeline/refine/detail/detail_model.hpp"
#include "pipeline/refine/detail/fine_plan.hpp"

namespace conestream {

struct FineVolume {
  Volume volume;  ///< Attenuation, on the plan's grid.
  int passes = 0;
  double misfit = 0;
  bool has_metal = false;
};

/// Reconstructs at full resolution. The first volume is the whole body plus the FDK of its residuals. Each pass then
/// projects the volume, adds the FDK of its weighted residuals, and smooths it.
///
/// Throws an Error if the passes do not converge. `advance` hears the share that is done.
FineVolume run_fine_passes(Operators& operators, const RefineSettings& settings, const ScanShape& shape,
                           const FinePlan& plan, const BeamModel& beam, const MeasuredViews& views,
                           const WholeBody& body, const std::function<void(double)>& advance);

}  // namespace conestream
