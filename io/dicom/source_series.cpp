#include "io/dicom/source_series.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/support/text.hpp"
#include "io/dicom/dicom_fields.hpp"
#include "io/dicom/dicom_series.hpp"

namespace conestream::dicom {
namespace {

namespace fs = std::filesystem;

/// The elements of one file that come before its pixels.
class SourceFile {
 public:
  explicit SourceFile(const fs::path& path) {
    std::optional<Preface> preface = read_preface(path);
    if (!preface) throw damaged(path);
    preface_ = std::move(*preface);
  }

  /// Only the padding at its end is taken off. Empty if the file does not have it.
  std::string text(const gdcm::Tag& tag) const {
    std::string bytes(bytes_of(preface_.data(), tag));
    bytes.erase(bytes.find_last_not_of(std::string_view(" \0", 2)) + 1);
    return bytes;
  }

  std::string uid(const gdcm::Tag& tag, std::string_view name) const {
    std::string found = text(tag);
    if (found.empty()) throw InputError("{} has no {}, so nothing can refer to it", preface_.path.string(), name);
    return found;
  }

 private:
  Preface preface_;
};

Elements shared_elements(const SourceFile& file) {
  using enum gdcm::VR::VRType;
  Elements shared{
      {{0x0008, 0x0020}, DA},  // StudyDate
      {{0x0008, 0x0030}, TM},  // StudyTime
      {{0x0008, 0x0050}, SH},  // AccessionNumber
      {{0x0008, 0x0090}, PN},  // ReferringPhysicianName
      {{0x0008, 0x1030}, LO},  // StudyDescription
      {{0x0010, 0x0010}, PN},  // PatientName
      {{0x0010, 0x0020}, LO},  // PatientID
      {{0x0010, 0x0021}, LO},  // IssuerOfPatientID
      {{0x0010, 0x0030}, DA},  // PatientBirthDate
      {{0x0010, 0x0040}, CS},  // PatientSex
      {{0x0020, 0x0010}, SH},  // StudyID
      {{0x0020, 0x1040}, LO},  // PositionReferenceIndicator
  };
  for (Element& element : shared) element.bytes = file.text(element.tag);
  shared.push_back({{0x0020, 0x000D}, UI, file.uid({0x0020, 0x000D}, "StudyInstanceUID")});
  shared.push_back({{0x0020, 0x0052}, UI, file.uid({0x0020, 0x0052}, "FrameOfReferenceUID")});
  return shared;
}

SourceSeries series_of(const DicomHeader& header) {
  const SourceFile file(header.path);
  const double number = parse_number(trimmed(file.text({0x0020, 0x0011}))).value_or(0);
  return {.columns = header.columns,
          .rows = header.rows,
          .series_uid = file.uid({0x0020, 0x000E}, "SeriesInstanceUID"),
          .description = file.text({0x0008, 0x103E}),
          .character_set = file.text({0x0008, 0x0005}),
          .number = static_cast<int>(std::clamp(number, 0.0, 1e9)),
          .is_lossy = file.text({0x0028, 0x2110}) == "01",
          .shared = shared_elements(file)};
}

}  // namespace

SourceSeries read_source_series(const fs::path& path) {
  const std::vector<DicomHeader> headers = read_series_headers(path);
  SourceSeries series = series_of(headers.front());
  for (const DicomHeader& header : headers) {
    if (header.planes.empty()) throw InputError("{} states no position", header.path.string());
    const SourceFile file(header.path);
    SourceSlice slice{.class_uid = file.uid({0x0008, 0x0016}, "SOPClassUID"),
                      .instance_uid = file.uid({0x0008, 0x0018}, "SOPInstanceUID")};
    for (const DicomPlane& plane : header.planes) {
      slice.plane = plane;
      if (header.planes.size() > 1) slice.frame = slice.frame.value_or(0) + 1;
      series.slices.push_back(slice);
    }
  }
  const Vec3 normal = cross(series.slices[0].plane.column_step, series.slices[0].plane.row_step);
  std::ranges::sort(series.slices, {}, [&](const SourceSlice& slice) { return dot(slice.plane.position, normal); });
  return series;
}

}  // namespace conestream::dicom
