#include "io/dicom/dicom_structure.hpp"

#include <gdcmMediaStorage.h>
#include <gdcmTransferSyntax.h>
#include <gdcmVR.h>

#include <algorithm>
#include <fstream>
#include <utility>

#include "core/error.hpp"
#include "io/files/file.hpp"

namespace conestream {
namespace {

using gdcm::TransferSyntax;

constexpr std::size_t kLongestUid = 64;
constexpr std::uint64_t kShortElement = 4096;
constexpr std::uint32_t kMetaGroup = 0x0002, kItemGroup = 0xFFFE, kUndefinedLength = 0xFFFFFFFF;
constexpr std::uint32_t kStorageClass = 0x00020002, kSyntax = 0x00020010, kPixels = 0x7FE00010;
constexpr std::uint32_t kItem = 0xFFFEE000, kItemEnd = 0xFFFEE00D, kSequenceEnd = 0xFFFEE0DD;

/// Reads a file from front to back. It counts its own position, since asking the stream costs a system call each time.
class ElementFile {
 public:
  explicit ElementFile(const std::filesystem::path& path) : file_(path, std::ios::binary) {}

  /// False once a read has met the end.
  explicit operator bool() const { return static_cast<bool>(file_); }
  std::uint64_t position() const { return position_; }

  /// Bytes beyond the end are zeros.
  std::string read(std::size_t count) {
    std::string bytes(count, '\0');
    file_.read(bytes.data(), static_cast<std::streamsize>(count));
    position_ += count;
    return bytes;
  }

  /// A seek would empty the stream's buffer, which holds many short elements.
  void skip_to(std::uint64_t position) {
    const std::uint64_t count = position - std::exchange(position_, position);
    if (count < kShortElement) {
      file_.ignore(static_cast<std::streamsize>(count));
    } else {
      file_.seekg(static_cast<std::streamoff>(position));
    }
  }

  void rewind() {
    file_.clear();
    file_.seekg(0);
    position_ = 0;
  }

 private:
  std::ifstream file_;
  std::uint64_t position_ = 0;
};

std::uint32_t number_in(std::string bytes, bool big_endian) {
  if (!big_endian) std::ranges::reverse(bytes);
  std::uint32_t number = 0;
  for (const unsigned char byte : bytes) number = number << 8 | byte;
  return number;
}

struct ElementHeader {
  std::uint32_t tag = 0, length = 0;
};

/// Leaves the file at the element's value.
ElementHeader read_element(ElementFile& file, TransferSyntax::TSType syntax) {
  const std::string head = file.read(8), type = head.substr(4, 2);
  const bool is_meta = number_in(head.substr(0, 2), false) == kMetaGroup;
  const bool big_endian = !is_meta && syntax == TransferSyntax::ExplicitVRBigEndian;
  const auto number = [&](std::size_t at, std::size_t count) { return number_in(head.substr(at, count), big_endian); };
  const std::uint32_t group = number(0, 2), tag = group << 16 | number(2, 2);
  // Even an explicit file has elements without a type, within sequences of the type UN.
  const bool has_type = (is_meta || syntax != TransferSyntax::ImplicitVRLittleEndian) && group != kItemGroup &&
                        gdcm::VR::IsValid(type.c_str());
  if (!has_type) return {tag, number(4, 4)};
  const bool is_short = gdcm::VR::GetLength(gdcm::VR::GetVRTypeFromFile(type.c_str())) == 2;
  return {tag, is_short ? number(6, 2) : number_in(file.read(4), big_endian)};
}

/// Passes over compressed pixels: a table, one or more fragments, and an end mark. GDCM would search for ever for a
/// mark that is damaged.
bool follow_fragments(ElementFile& file, std::vector<FilePart>& fragments) {
  fragments.clear();
  for (int items = 0; file; ++items) {
    const auto [tag, length] = read_element(file, TransferSyntax::ImplicitVRLittleEndian);
    if (tag != kItem) return file && tag == kSequenceEnd && length == 0 && items >= 2;
    if (items > 0) fragments.push_back({file.position(), length});
    file.skip_to(file.position() + length);
  }
  return false;
}

DicomContent follow_elements(ElementFile& file, std::uint64_t size, DicomSurvey& survey) {
  PixelPlace& pixels = survey.pixels;
  auto syntax = TransferSyntax::ImplicitVRLittleEndian;
  bool promises_image = true, has_pixels = false;
  int open_sequences_and_items = 0;
  while (file.position() < size) {
    const std::uint64_t start = file.position();
    auto [tag, length] = read_element(file, syntax);
    if (tag >> 16 != kMetaGroup && syntax == TransferSyntax::DeflatedExplicitVRLittleEndian) {
      return promises_image ? DicomContent::image : DicomContent::no_image;
    }
    // An icon has pixels too, but the image's own come last.
    if (tag == kPixels && length == kUndefinedLength) {
      if (!follow_fragments(file, pixels.fragments)) return DicomContent::damaged;
      length = 0;
    }
    const std::uint64_t end = file.position() + (length == kUndefinedLength ? 0 : length);
    if (!file || end > size) return DicomContent::damaged;
    if (tag == kPixels) pixels.plain = {file.position(), length};
    if (tag == kPixels && open_sequences_and_items == 0) {
      has_pixels = true;
      survey.preface_bytes = start;
    }
    if (length == kUndefinedLength) ++open_sequences_and_items;
    if (tag == kItemEnd || tag == kSequenceEnd) --open_sequences_and_items;
    if (has_pixels && open_sequences_and_items == 0) return DicomContent::image;
    const auto uid = [&, count = std::min<std::size_t>(end - file.position(), kLongestUid)] {
      return file.read(count);
    };
    if (tag == kSyntax) syntax = TransferSyntax::GetTSType(uid().c_str());
    if (tag == kStorageClass) {
      const auto storage = gdcm::MediaStorage::GetMSType(uid().c_str());
      promises_image = storage != gdcm::MediaStorage::MS_END && gdcm::MediaStorage::IsImage(storage);
    }
    file.skip_to(end);
  }
  return promises_image || open_sequences_and_items != 0 ? DicomContent::damaged : DicomContent::no_image;
}

}  // namespace

DicomSurvey survey_dicom(const std::filesystem::path& path) {
  ElementFile file(path);
  if (!file) throw InputError("cannot read {}: {}", path.string(), system_cause());
  const std::string start = file.read(kDicomPreambleAndMark), extension = extension_of(path);
  if (!start.ends_with("DICM")) {
    // An empty file may be all that a failed copy left of the last slice.
    const bool is_stub = !file && extension.empty() && start == std::string(kDicomPreambleAndMark, '\0');
    if (extension != ".dcm" && extension != ".ima" && !is_stub) return {};
    file.rewind();
  }
  DicomSurvey survey;
  survey.content = follow_elements(file, std::filesystem::file_size(path), survey);
  return survey;
}

}  // namespace conestream
