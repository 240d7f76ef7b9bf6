#pragma once

#include "pipeline/refine/views/beam_model.hpp"

namespace conestream {

/// The measured views as line integrals at one energy, without scatter, and blurred to what a grid can show. Their
/// pixels are half as wide as its voxels, so that resampling them blurs little more.
struct LinearViews {
  /// `body` roughly fits the views.
  LinearViews(Operators& operators, const ScanShape& shape, const BeamModel& beam, const MeasuredViews& finest,
              const Volume& body, Vec3 voxel_mm);

  ProjectionStack integrals;
  ProjectionStack weights;  ///< From 0 in the shade to 1 for a ray with plenty of photons.
};

}  // namespace conestream
