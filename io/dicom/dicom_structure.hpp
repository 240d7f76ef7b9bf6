#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

namespace conestream {

/// A file usually begins with 128 free bytes and "DICM".
constexpr std::size_t kDicomPreambleAndMark = 132;

enum class DicomContent { not_dicom, no_image, image, damaged };

struct FilePart {
  std::uint64_t offset = 0, length = 0;
};

/// Where a file's pixels lie, if it is not deflated as a whole.
struct PixelPlace {
  FilePart plain;
  std::vector<FilePart> fragments;  ///< Of compressed pixels.
};

struct DicomSurvey {
  DicomContent content = DicomContent::not_dicom;
  PixelPlace pixels;
  std::uint64_t preface_bytes = 0;  ///< Those before the element of the pixels. 0 if the file is deflated as a whole.
};

/// Follows the lengths of a file's elements to its end. GDCM must see only files that pass: it aborts on a header that
/// is cut short, and makes up pixels that are missing. Throws an InputError if the file cannot be read.
DicomSurvey survey_dicom(const std::filesystem::path& path);

}  // namespace conestream
