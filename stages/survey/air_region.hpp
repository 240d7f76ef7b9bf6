#pragma once

#include <optional>

#include "stages/survey/air.hpp"

namespace conestream {

/// The logarithm of the frame's dose over the flat's, by `detector.air_region`. None if the region is saturated or
/// something covers it, so that it is uneven or darker than the highlight. `expected` is the stated dose's logarithm.
std::optional<float> dose_in_air_region(const Frame& frame, const PixelTables& tables, const Highlight& highlight,
                                        float saturation, float expected);

}  // namespace conestream
