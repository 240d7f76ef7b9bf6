#pragma once

#include <functional>

#include "pipeline/refine/body/body_level.hpp"
#include "pipeline/refine/views/beam_model.hpp"

namespace conestream {

/// The object inside the field and beyond it, in large voxels.
struct WholeBody {
  Volume volume;
  float tissue = 0;  ///< The attenuation of its bulk.
  Volume mobility;   ///< On the coarse grid: how freely each voxel should follow the views from here on.
  std::optional<double> scatter_to_primary;
  LevelDoubt level_doubt = LevelDoubt::none;
  bool had_foreign_metal = false;  ///< Its shadows were taken out of the finest views.
};

/// Finds the body's outline on a coarse grid, and with it the scatter, which is left in `beam`.
/// `advance` hears the share that is done.
WholeBody find_whole_body(Operators& operators, const ScanShape& shape, BeamModel& beam, const MeasuredViews& finest,
                          const std::function<void(double)>& advance);

/// The same body with voxels of half the size, fitted to the views alone. It then has the sharp edges beyond the field,
/// such as the skin and the table, whose shadows would else be taken for something inside.
WholeBody sharpen_whole_body(Operators& operators, const ScanShape& shape, const BeamModel& beam,
                             const MeasuredViews& finest, const WholeBody& coarse, int sweeps,
                             const std::function<void(double)>& advance);

}  // namespace conestream
