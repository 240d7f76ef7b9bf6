#include "io/dicom/dicom_file.hpp"

#include <gdcmImage.h>
#include <gdcmReader.h>
#include <gdcmSequenceOfFragments.h>
#include <gdcmSequenceOfItems.h>
#include <gdcmTrace.h>

#include <algorithm>
#include <cmath>
#include <mutex>

#include "core/error.hpp"
#include "core/support/text.hpp"
#include "io/dicom/dicom_fragment.hpp"
#include "io/dicom/dicom_structure.hpp"

namespace conestream {
namespace {

namespace fs = std::filesystem;
using gdcm::DataSet;
using gdcm::Tag;

const Tag kSeriesDescription(0x0008, 0x103E), kSeriesUid(0x0020, 0x000E), kSeriesNumber(0x0020, 0x0011);
const Tag kSamples(0x0028, 0x0002), kFrames(0x0028, 0x0008), kRows(0x0028, 0x0010), kColumns(0x0028, 0x0011);
const Tag kBitsAllocated(0x0028, 0x0100), kBitsStored(0x0028, 0x0101), kHighBit(0x0028, 0x0102);
const Tag kSigned(0x0028, 0x0103), kModalityLut(0x0028, 0x3000), kPixelData(0x7FE0, 0x0010);
const Tag kSharedGroups(0x5200, 0x9229), kFrameGroups(0x5200, 0x9230);

/// Decimal numbers about a slice. A multi-frame file keeps them in a sequence, for each frame or for all.
struct Field {
  const char* name;
  Tag tag, sequence;
  std::size_t count;
};

const Field kPosition{"ImagePositionPatient", {0x0020, 0x0032}, {0x0020, 0x9113}, 3};
const Field kOrientation{"ImageOrientationPatient", {0x0020, 0x0037}, {0x0020, 0x9116}, 6};
const Field kSpacing{"PixelSpacing", {0x0028, 0x0030}, {0x0028, 0x9110}, 2};
const Field kIntercept{"RescaleIntercept", {0x0028, 0x1052}, {0x0028, 0x9145}, 1};
const Field kSlope{"RescaleSlope", {0x0028, 0x1053}, {0x0028, 0x9145}, 1};

std::string_view bytes_of(const gdcm::DataElement& element) {
  const gdcm::ByteValue* value = element.GetByteValue();
  return value == nullptr ? std::string_view() : std::string_view(value->GetPointer(), value->GetLength());
}

std::string_view bytes_of(const DataSet& data, const Tag& tag) {
  return data.FindDataElement(tag) ? bytes_of(data.GetDataElement(tag)) : std::string_view();
}

std::string_view text_of(const DataSet& data, const Tag& tag) {
  const std::string_view bytes = bytes_of(data, tag);
  return trimmed(bytes.substr(0, bytes.find('\0')));
}

/// GDCM has put it in this machine's byte order.
int unsigned_short_of(const DataSet& data, const Tag& tag) {
  std::uint16_t value = 0;
  bytes_of(data, tag).copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

std::vector<DataSet> items_of(const DataSet& data, const Tag& tag) {
  std::vector<DataSet> items;
  if (!data.FindDataElement(tag)) return items;
  if (const auto sequence = data.GetDataElement(tag).GetValueAsSQ()) {
    for (const gdcm::Item& item : sequence->Items) items.push_back(item.GetNestedDataSet());
  }
  return items;
}

/// The places where one frame's fields may be.
struct FrameFields {
  const fs::path& path;
  const DataSet& file;
  std::vector<DataSet> groups;  ///< Its own first.

  /// Empty if the file does not state them.
  std::vector<double> numbers(const Field& field) const {
    for (const DataSet& group : groups) {
      for (const DataSet& item : items_of(group, field.sequence)) {
        if (const std::string_view text = text_of(item, field.tag); !text.empty()) return parse(text, field);
      }
    }
    return parse(text_of(file, field.tag), field);
  }

  std::vector<double> parse(std::string_view text, const Field& field) const {
    const std::vector<std::string_view> words = words_of(text, "\\");
    std::vector<double> values;
    for (const std::string_view word : words) {
      if (const std::optional<double> value = parse_number(trimmed(word))) values.push_back(*value);
    }
    if (!words.empty() && (words.size() != field.count || values.size() != field.count)) {
      throw InputError("{}: {} must be {} numbers, not {}", path.string(), field.name, field.count, in_quotes(text));
    }
    return values;
  }
};

std::optional<DicomPlane> plane_of(const FrameFields& fields) {
  const auto position = fields.numbers(kPosition), axes = fields.numbers(kOrientation);
  const auto spacing = fields.numbers(kSpacing);
  if (position.empty() || axes.empty() || spacing.empty()) return std::nullopt;
  const auto slope = fields.numbers(kSlope), intercept = fields.numbers(kIntercept);
  // PixelSpacing gives the distance between rows first.
  const DicomPlane plane{{position[0], position[1], position[2]},
                         spacing[1] * normalized({axes[0], axes[1], axes[2]}),
                         spacing[0] * normalized({axes[3], axes[4], axes[5]}),
                         slope.empty() ? 1 : slope[0],
                         intercept.empty() ? 0 : intercept[0]};
  if (std::min(spacing[0], spacing[1]) <= 0 || !std::isnormal(norm(cross(plane.column_step, plane.row_step)))) {
    throw InputError("{}: PixelSpacing and ImageOrientationPatient span no plane", fields.path.string());
  }
  if (plane.slope == 0) throw InputError("{}: RescaleSlope is 0", fields.path.string());
  return plane;
}

std::vector<DicomPlane> planes_of(const fs::path& path, const DataSet& data) {
  const std::vector<DataSet> shared = items_of(data, kSharedGroups);
  std::vector<DataSet> frames = items_of(data, kFrameGroups);
  if (frames.empty()) frames.emplace_back();
  if (parse_number(text_of(data, kFrames)).value_or(1) != static_cast<double>(frames.size())) return {};
  std::vector<DicomPlane> planes;
  for (const DataSet& frame : frames) {
    FrameFields fields{path, data, shared};
    fields.groups.insert(fields.groups.begin(), frame);
    const std::optional<DicomPlane> plane = plane_of(fields);
    if (!plane) return {};
    planes.push_back(*plane);
  }
  return planes;
}

void silence_gdcm() {
  static std::once_flag once;
  std::call_once(once, [] {
    gdcm::Trace::WarningOff();
    gdcm::Trace::ErrorOff();
  });
}

InputError damaged(const fs::path& path) { return InputError("{} is damaged or cut short", path.string()); }

PixelType pixel_type_of(const gdcm::PixelFormat& format) {
  const bool is_signed = format.GetPixelRepresentation() == 1;
  if (format.GetBitsAllocated() == 8) return is_signed ? PixelType::int8 : PixelType::uint8;
  if (format.GetBitsAllocated() == 16) return is_signed ? PixelType::int16 : PixelType::uint16;
  return is_signed ? PixelType::int32 : PixelType::uint32;
}

bool has_sound_fragments(const gdcm::Image& image, FrameShape shape) {
  const gdcm::SequenceOfFragments* fragments = image.GetDataElement().GetSequenceOfFragments();
  if (fragments == nullptr) return false;
  const bool is_rle = image.GetTransferSyntax() == gdcm::TransferSyntax::RLELossless;
  return std::all_of(fragments->Begin(), fragments->End(),
                     [&](const gdcm::Fragment& each) { return is_sound_fragment(bytes_of(each), is_rle, shape); });
}

struct DicomImage : gdcm::Image {
  /// Where the compressed pixels are narrower than the file says, they count.
  void take_format_from_fragments() { ComputeLossyFlag(); }
};

/// The part of a pixel that holds its value.
struct StoredBits {
  int count, highest;
};

StoredBits stored_bits_of(const DataSet& data) {
  return {unsigned_short_of(data, kBitsStored), unsigned_short_of(data, kHighBit)};
}

/// At any other size, GDCM aborts if it is told that some bits are unused.
bool gdcm_drops_unused_bits(const DataSet& data) { return unsigned_short_of(data, kBitsAllocated) == 16; }

void drop_unused_bits(const Volume& volume, StoredBits used) {
  visit_pixel_type(volume.type, [&]<class T>(T) {
    if constexpr (std::is_integral_v<T>) {
      constexpr int kBits = 8 * sizeof(T);
      if (used.count >= kBits) return;
      const int above = std::max(kBits - 1 - used.highest, 0);
      for (T& value : volume.voxels<T>()) value = static_cast<T>(value << above) >> (kBits - used.count);
    }
  });
}

/// From the fields that read_dicom_header() has checked. GDCM's ImageReader trusts many more, and the fragments too.
void describe_image(gdcm::Image& image, const gdcm::File& file, const Grid& grid) {
  const DataSet& data = file.GetDataSet();
  const int bits = unsigned_short_of(data, kBitsAllocated);
  const gdcm::TransferSyntax syntax = file.GetHeader().GetDataSetTransferSyntax();
  image.SetNumberOfDimensions(grid.size[2] > 1 ? 3 : 2);
  for (unsigned axis = 0; axis < image.GetNumberOfDimensions(); ++axis) image.SetDimension(axis, grid.size.at(axis));
  const StoredBits used = gdcm_drops_unused_bits(data) ? stored_bits_of(data) : StoredBits{bits, bits - 1};
  image.SetPixelFormat(gdcm::PixelFormat(1, bits, used.count, used.highest, unsigned_short_of(data, kSigned)));
  image.SetPhotometricInterpretation(gdcm::PhotometricInterpretation::MONOCHROME2);
  image.SetTransferSyntax(syntax);
  image.SetNeedByteSwap(syntax == gdcm::TransferSyntax::ImplicitVRBigEndianPrivateGE);
  image.SetDataElement(data.GetDataElement(kPixelData));
}

}  // namespace

std::optional<DicomHeader> read_dicom_header(const fs::path& path) {
  silence_gdcm();
  const DicomContent content = survey_dicom(path);
  if (content == DicomContent::damaged) throw damaged(path);
  if (content != DicomContent::image) return std::nullopt;
  gdcm::Reader reader;
  reader.SetFileName(path.c_str());
  if (!reader.ReadUpToTag(kPixelData, {kPixelData})) throw damaged(path);
  const DataSet& data = reader.GetFile().GetDataSet();
  DicomHeader header{
      path, std::string(text_of(data, kSeriesUid)),
      fmt::format("{} {}", in_quotes(text_of(data, kSeriesNumber)), in_quotes(text_of(data, kSeriesDescription))),
      unsigned_short_of(data, kColumns), unsigned_short_of(data, kRows)};
  const int bits = unsigned_short_of(data, kBitsAllocated), stored_bits = unsigned_short_of(data, kBitsStored);
  if (header.columns == 0 || header.rows == 0 || stored_bits == 0 || stored_bits > bits ||
      unsigned_short_of(data, kHighBit) >= bits || unsigned_short_of(data, kSigned) > 1) {
    throw damaged(path);
  }
  if (bits != 8 && bits != 16 && bits != 32) {
    throw InputError("{}: pixels must have 8, 16 or 32 bits, not {}", path.string(), bits);
  }
  if (unsigned_short_of(data, kSamples) == 1 && !data.FindDataElement(kModalityLut))
    header.planes = planes_of(path, data);
  return header;
}

Volume read_dicom_pixels(const DicomHeader& header) {
  const fs::path& path = header.path;
  gdcm::Reader reader;
  reader.SetFileName(path.c_str());
  if (!reader.Read()) throw damaged(path);
  const Grid grid{{header.columns, header.rows, static_cast<int>(header.planes.size())}};
  DicomImage image;
  describe_image(image, reader.GetFile(), grid);
  if (image.GetTransferSyntax().IsEncapsulated()) {
    const FrameShape shape{header.columns, header.rows, image.GetPixelFormat().GetBitsAllocated()};
    if (!has_sound_fragments(image, shape)) throw damaged(path);
    image.take_format_from_fragments();
  } else if (bytes_of(image.GetDataElement()).size() < image.GetBufferLength()) {
    throw damaged(path);
  }
  Volume stored = Volume::zeros(grid, pixel_type_of(image.GetPixelFormat()));
  if (image.GetBufferLength() != stored.bytes()) throw damaged(path);
  if (!image.GetBuffer(static_cast<char*>(stored.data.get()))) {
    throw InputError("{} is damaged, or compressed in a way that cannot be decoded", path.string());
  }
  const DataSet& data = reader.GetFile().GetDataSet();
  if (!gdcm_drops_unused_bits(data)) drop_unused_bits(stored, stored_bits_of(data));
  return stored;
}

}  // namespace conestream
