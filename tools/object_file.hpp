#pragma once

#include <filesystem>
#include <optional>

#include "core/patient.hpp"

namespace conestream {

/// A volume file, or a DICOM series.
Volume read_any_volume(const std::filesystem::path& path);

/// A file does not say its unit, but its values do. Those that are not Hounsfield units are attenuation per mm.
bool holds_hounsfield_units(const Volume& volume);

/// A volume file or a DICOM series as an object to scan: floats of attenuation per mm, on a grid in the scanner,
/// where a patient in `position` lies. With `water_per_mm`, the file holds Hounsfield units, and whatever is below air
/// is air.
///
/// Throws an InputError for a voxel that is not finite, and for values that cannot be of the kind that is expected. It
/// then adds `advice` to its message.
Volume read_object(const std::filesystem::path& path, std::optional<double> water_per_mm,
                   std::optional<PatientPosition> position, std::string_view advice);

}  // namespace conestream
