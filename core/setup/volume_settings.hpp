#pragma once

#include <optional>

#include "core/geometry/grid.hpp"

namespace conestream {

struct VolumeSettings {
  Grid grid;                           ///< Along the world's axes.
  std::optional<double> water_per_mm;  ///< Where set, values are Hounsfield units.
  bool mask_outside = true;            ///< Voxels outside the field of view read as air.

  bool operator==(const VolumeSettings&) const = default;
};

}  // namespace conestream
