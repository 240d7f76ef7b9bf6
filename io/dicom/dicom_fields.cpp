#include "io/dicom/dicom_fields.hpp"

#include <gdcmReader.h>
#include <gdcmSequenceOfItems.h>
#include <gdcmTrace.h>

#include <cmath>
#include <mutex>
#include <sstream>

#include "core/support/text.hpp"
#include "io/files/file_part.hpp"

namespace conestream::dicom {
namespace {

void silence_gdcm() {
  static std::once_flag once;
  std::call_once(once, [] {
    gdcm::Trace::WarningOff();
    gdcm::Trace::ErrorOff();
  });
}

std::string_view without_padding(std::string_view bytes) { return trimmed(bytes.substr(0, bytes.find('\0'))); }

/// GDCM has put them in this machine's byte order.
template <class T>
std::vector<double> binary_numbers(std::string_view bytes) {
  std::vector<double> values;
  for (std::size_t at = 0; at + sizeof(T) <= bytes.size(); at += sizeof(T)) {
    T value{};
    bytes.copy(reinterpret_cast<char*>(&value), sizeof value, at);
    if (std::isfinite(value)) values.push_back(value);
  }
  return values;
}

}  // namespace

const Field kRescaleIntercept{"RescaleIntercept", {0x0028, 0x1052}, {0x0028, 0x9145}};
const Field kRescaleSlope{"RescaleSlope", {0x0028, 0x1053}, {0x0028, 0x9145}};

InputError damaged(const std::filesystem::path& path) {
  return InputError("{} is damaged or cut short", path.string());
}

int Preface::frames() const {
  constexpr double kMostFrames = 1e6;
  const double count = parse_number(text_of(data(), {0x0028, 0x0008})).value_or(1);
  return count >= 1 && count <= kMostFrames && count == std::floor(count) ? static_cast<int>(count) : 0;
}

std::optional<Preface> read_preface(const std::filesystem::path& path) {
  const Tag pixel_data(0x7FE0, 0x0010);
  silence_gdcm();
  DicomSurvey survey = survey_dicom(path);
  if (survey.content == DicomContent::damaged) throw damaged(path);
  if (survey.content != DicomContent::image) return std::nullopt;
  // GDCM seeks back and forth, which in a file takes two dozen system calls. So it gets the preface from memory.
  std::string bytes(survey.preface_bytes, '\0');
  if (!read_file_part(path, 0, bytes.data(), bytes.size())) throw damaged(path);
  std::istringstream in_memory(std::move(bytes));
  gdcm::Reader reader;
  // It begins by reading a preamble, even of a file that has none, so a shorter preface would not do.
  if (survey.preface_bytes > kDicomPreambleAndMark) {
    reader.SetStream(in_memory);
  } else {
    reader.SetFileName(path.c_str());
  }
  if (!reader.ReadUpToTag(pixel_data, {pixel_data})) throw damaged(path);
  return Preface{path, &reader.GetFile(), std::move(survey.pixels)};
}

std::string_view bytes_of(const gdcm::DataElement& element) {
  const gdcm::ByteValue* value = element.GetByteValue();
  return value == nullptr ? std::string_view() : std::string_view(value->GetPointer(), value->GetLength());
}

std::string_view bytes_of(const DataSet& data, const Tag& tag) {
  return data.FindDataElement(tag) ? bytes_of(data.GetDataElement(tag)) : std::string_view();
}

std::string_view text_of(const DataSet& data, const Tag& tag) { return without_padding(bytes_of(data, tag)); }

int unsigned_short_of(const DataSet& data, const Tag& tag) {
  const std::vector<double> values = binary_numbers<std::uint16_t>(bytes_of(data, tag));
  return values.empty() ? 0 : static_cast<int>(values[0]);
}

std::vector<DataSet> items_of(const DataSet& data, const Tag& tag) {
  std::vector<DataSet> items;
  if (!data.FindDataElement(tag)) return items;
  if (const auto sequence = data.GetDataElement(tag).GetValueAsSQ()) {
    for (const gdcm::Item& item : sequence->Items) items.push_back(item.GetNestedDataSet());
  }
  return items;
}

std::vector<DataSet> FrameFields::items(const Tag& sequence) const {
  std::vector<DataSet> all;
  for (const DataSet& group : groups_) std::ranges::copy(items_of(group, sequence), std::back_inserter(all));
  return all;
}

std::string FrameFields::bytes(const Field& field) const {
  for (const DataSet& item : items(field.sequence)) {
    const std::string_view found = bytes_of(item, field.tag);
    if (!(field.form == Field::Form::text ? without_padding(found) : found).empty()) return std::string(found);
  }
  return std::string(bytes_of(preface_->data(), field.tag));
}

std::string FrameFields::text(const Field& field) const { return std::string(without_padding(bytes(field))); }

std::vector<double> FrameFields::numbers(const Field& field) const {
  if (field.form == Field::Form::float32) return binary_numbers<float>(bytes(field));
  if (field.form == Field::Form::float64) return binary_numbers<double>(bytes(field));
  if (field.form == Field::Form::int16) return binary_numbers<std::int16_t>(bytes(field));
  const std::string stated = text(field);
  const std::vector<std::string_view> words = words_of(stated, "\\");
  std::vector<double> values;
  for (const std::string_view word : words) {
    if (const std::optional<double> value = parse_number(trimmed(word))) values.push_back(*value);
  }
  if (words.empty() || (values.size() == words.size() && (field.count == 0 || values.size() == field.count))) {
    return values;
  }
  throw InputError("{}: {} must be {}, not {}", preface_->path.string(), field.name,
                   field.count == 1   ? "a number"
                   : field.count == 0 ? "numbers"
                                      : fmt::format("{} numbers", field.count),
                   in_quotes(stated));
}

std::optional<double> FrameFields::number(const Field& field) const {
  const std::vector<double> values = numbers(field);
  return values.empty() ? std::nullopt : std::optional(values[0]);
}

std::vector<double> FrameFields::numbers_if_sound(const Field& field) const {
  try {
    return numbers(field);
  } catch (const InputError&) {
    return {};
  }
}

std::vector<FrameFields> fields_by_frame(const Preface& preface) {
  const std::vector<DataSet> shared = items_of(preface.data(), {0x5200, 0x9229});
  std::vector<FrameFields> frames;
  for (const DataSet& own : items_of(preface.data(), {0x5200, 0x9230})) {
    std::vector<DataSet> groups{own};
    groups.insert(groups.end(), shared.begin(), shared.end());
    frames.emplace_back(preface, std::move(groups));
  }
  if (frames.empty()) frames.emplace_back(preface, shared);
  return frames;
}

}  // namespace conestream::dicom
