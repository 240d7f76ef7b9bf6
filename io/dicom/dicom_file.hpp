#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/volume.hpp"

// One DICOM file, for io/dicom/dicom_series.hpp. Each function throws an InputError that names the file.
namespace conestream {

/// Where a slice lies, and what its stored values mean.
struct DicomPlane {
  Vec3 position;  ///< The centre of the first pixel.
  Vec3 column_step, row_step;
  double slope = 1, intercept = 0;
};

struct DicomHeader {
  std::filesystem::path path;
  std::string series_uid;
  std::string series_name;  ///< Its number and description, for messages.
  int columns = 0, rows = 0;
  std::vector<DicomPlane> planes;  ///< One a frame, or none if the file states no position.
};

/// Nothing for a file that is not DICOM, or is DICOM without an image, such as DICOMDIR.
std::optional<DicomHeader> read_dicom_header(const std::filesystem::path& path);

/// The stored values, with a slice for each frame.
Volume read_dicom_pixels(const DicomHeader& header);

}  // namespace conestream
