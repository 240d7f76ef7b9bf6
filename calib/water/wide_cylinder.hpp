#pragma once

#include <optional>

#include "calib/water/chord_profile.hpp"
#include "calib/water/water.hpp"

namespace conestream {

/// No slice of a cylinder wider than the field of view is right, so this fits the curve to its projections: each ray's
/// line integral must become its chord. Without `diameter_mm`, the diameter is inferred from how the shadow falls off.
/// Throws an InputError if the object is no uniform cylinder, or if too little of it is in sight for that.
WaterCalibration calibrate_on_wide_cylinder(const RecordedScan& scan, std::optional<double> diameter_mm);

/// The same from a profile whose cylinder is known.
WaterCalibration calibrate_on_chords(const ChordProfile& profile, double radius_mm);

}  // namespace conestream
