#pragma once

#include <filesystem>

namespace conestream {

enum class DicomContent { not_dicom, no_image, image, damaged };

/// Follows the lengths of a file's elements to its end. GDCM must see only files that pass: it aborts on a header that
/// is cut short, and makes up pixels that are missing. Throws an InputError if the file cannot be read.
DicomContent survey_dicom(const std::filesystem::path& path);

}  // namespace conestream
