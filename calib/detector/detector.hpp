#pragma once

#include <cstdint>
#include <optional>

#include "calib/detector/defect_groups.hpp"
#include "calib/detector/lag.hpp"
#include "stages/flat_field/series.hpp"

namespace conestream {

struct DetectorCalibration {
  SeriesAverage darks, flats;
  Image<float> response;  ///< Flat less dark.
  Image<Flaw> flaws;
  DefectGroups groups;
  std::optional<LagCalibration> lag;  ///< If frames of the afterglow were given.

  /// 255 where a pixel is bad.
  Image<std::uint8_t> bad_pixels() const;
};

/// Throws an InputError if the frames cannot give a calibration that is to be trusted.
DetectorCalibration calibrate_detector(const Series& darks, const Series& flats, const Series& afterglow = {});

}  // namespace conestream
