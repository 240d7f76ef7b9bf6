#pragma once

#include <optional>

#include "pipeline/finished/renderer.hpp"

namespace conestream {

/// What Reconstructor::with_partial_volume() lends, to be shown in the units that the finished volume will have.
inline ScaledVolume in_finished_units(const Volume& sum, double per_mm, std::optional<double> water_per_mm) {
  if (!water_per_mm) return {sum, per_mm};
  return {sum, per_mm * 1000 / *water_per_mm, -1000};
}

}  // namespace conestream
