#pragma once

#include <cstdint>

#include "calib/detector/defect_groups.hpp"
#include "calib/detector/series.hpp"

namespace conestream {

struct DetectorCalibration {
  SeriesAverage darks, flats;
  Image<float> response;  ///< Flat less dark.
  Image<Flaw> flaws;
  DefectGroups groups;

  /// 255 where a pixel is bad.
  Image<std::uint8_t> bad_pixels() const;
};

/// Throws an InputError if the frames cannot give a calibration that is to be trusted.
DetectorCalibration calibrate_detector(const Series& darks, const Series& flats);

}  // namespace conestream
