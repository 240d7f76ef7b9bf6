#pragma once

#include <vector>

#include "core/setup/detector.hpp"
#include "stages/flat_field/series.hpp"

namespace conestream {

struct LagCalibration {
  std::vector<LagTerm> terms;  ///< Empty if the panel has no lag that can be measured.
  /// For each frame after the beam went off, its signal over that of the lit ones.
  std::vector<double> measured, fitted;
};

/// `afterglow` are consecutive frames with nothing in the beam, during which it goes off. If none of them is lit, they
/// must follow frames like the flats at once. Throws an InputError if they do not show a beam that goes off and stays
/// off.
LagCalibration calibrate_lag(const Series& afterglow, const SeriesAverage& darks, const SeriesAverage& flats);

}  // namespace conestream
