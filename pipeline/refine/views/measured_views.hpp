#pragma once

#include "pipeline/operators/operators.hpp"
#include "pipeline/refine/views/scan_shape.hpp"
#include "stages/steps/ray_model.hpp"

namespace conestream {

/// What the panel measured in all of a scan's views, at one size of pixel.
struct MeasuredViews {
  ProjectionStack integrals;  ///< Minus the logarithm of the signal. Scatter and hardening are still in it.
  Volume open_table;          ///< Behind open(). It has no data unless there is a collimator.
  float merged_pixels = 1;    ///< How many pixels of the finest views each of these stands for.

  MeasuredViews(Operators& operators, const ScanShape& shape, ProjectionStack stack);

  OpenPixels open() const { return {elements_of(open_table)}; }

  /// The same views with pixels that match this grid's voxels.
  MeasuredViews shrunk_for(Operators& operators, const ScanShape& shape, const Grid& grid) const;
};

}  // namespace conestream
