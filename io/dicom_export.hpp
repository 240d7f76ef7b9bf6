#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>

#include "core/patient.hpp"
#include "core/setup.hpp"
#include "core/volume.hpp"

namespace conestream {

struct DicomExport {
  PatientPosition position;
  PatientRecord record;
  /// The series' description, such as the scan's name. It is cut to 64 bytes, so put a warning first.
  std::string description;
  std::chrono::system_clock::time_point time = std::chrono::system_clock::now();  ///< Of the scan.
};

/// Throws an InputError unless the position is known and the values are Hounsfield units. Call it before long work.
void check_dicom_export(std::optional<PatientPosition> position, const VolumeSettings& volume);

/// Throws an InputError unless the folder is empty, or can be made. Call it before long work.
void check_dicom_folder(const std::filesystem::path& folder);

/// Writes a CT series of axial slices with fresh UIDs. The folder appears whole or not at all, and replaces no file.
/// The volume is float32 HU in host memory, and has been through to_patient().
void write_dicom_series(const std::filesystem::path& folder, const Volume& volume, const DicomExport& series);

}  // namespace conestream
