#pragma once

#include <optional>

#include "stages/flat_field/series.hpp"

namespace conestream {

/// Throws an InputError if the panel saturated in the flats, at whatever level. `type` is that of their frames, and
/// `saturation` the level, if it is known.
void check_not_clipped(const SeriesAverage& flats, const SeriesAverage& darks, PixelType type,
                       std::optional<double> saturation);

}  // namespace conestream
