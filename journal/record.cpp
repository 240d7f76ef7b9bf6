#include "journal/record.hpp"

#include <array>
#include <bit>
#include <charconv>
#include <cstring>
#include <optional>
#include <utility>

#include "core/error.hpp"
#include "io/files/isal.hpp"

namespace conestream::journal {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kSignature = "conestream journal ";
constexpr std::array kMark{'C', 'S', 'J', 'R'};
constexpr std::uint64_t kMostDataBytes = std::uint64_t{1} << 32;

constexpr std::uint64_t aligned(std::uint64_t size) { return (size + kAlignment - 1) / kAlignment * kAlignment; }

struct Header {
  std::array<char, 4> mark = kMark;
  std::uint32_t text_bytes = 0;
  std::uint64_t data_bytes = 0;
  std::uint64_t offset = 0;  ///< Its own, so that a copy of a record elsewhere is no record.
  std::uint32_t body_crc = 0, header_crc = 0;

  std::string_view bytes() const { return {reinterpret_cast<const char*>(this), sizeof(Header)}; }
  std::uint32_t expected_crc() const { return crc32_of(bytes().substr(0, offsetof(Header, header_crc))); }
  std::uint64_t data_offset() const { return offset + aligned(sizeof(Header) + text_bytes); }
  std::uint64_t end() const { return data_offset() + aligned(data_bytes); }
};
static_assert(sizeof(Header) == 32);

std::optional<Header> header_at(std::string_view file, std::uint64_t offset) {
  if (offset + sizeof(Header) > file.size()) return std::nullopt;
  Header header;
  std::memcpy(&header, file.data() + offset, sizeof header);
  const bool valid = header.mark == kMark && header.offset == offset && header.data_bytes <= kMostDataBytes &&
                     header.header_crc == header.expected_crc();
  return valid ? std::optional(header) : std::nullopt;
}

std::optional<Record> record_under(const Header& header, const Bytes& file) {
  if (header.data_offset() + header.data_bytes > file.size) return std::nullopt;
  const std::string_view text = file.view().substr(header.offset + sizeof(Header), header.text_bytes);
  Record record{std::string(text), file.part(header.data_offset(), header.data_bytes)};
  return record.checksum() == header.body_crc ? std::optional(std::move(record)) : std::nullopt;
}

void check_file_head(std::string_view file) {
  if (!starts_like_a_journal(file) || file.size() < kAlignment) throw InputError("it is not a journal");
  int version = 0;
  std::from_chars(file.data() + kSignature.size(), file.data() + kAlignment, version);
  if (version < 1 || version > kFormatVersion) {
    throw InputError("it is a journal of format {}, and this release reads those up to {}", version, kFormatVersion);
  }
}

}  // namespace

Bytes Bytes::owning(std::string bytes) {
  const auto owner = std::make_shared<const std::string>(std::move(bytes));
  return {{owner, owner->data()}, owner->size()};
}

std::size_t Record::size() const { return aligned(sizeof(Header) + text.size()) + aligned(data.size); }

std::uint32_t Record::checksum() const { return crc32_of(data.view(), crc32_of(text)); }

std::string Record::head(std::uint64_t offset) const {
  Header header{.text_bytes = static_cast<std::uint32_t>(text.size()),
                .data_bytes = data.size,
                .offset = offset,
                .body_crc = checksum()};
  header.header_crc = header.expected_crc();
  std::string bytes = std::string(header.bytes()) + text;
  bytes.resize(aligned(bytes.size()));
  return bytes;
}

std::string file_head() {
  std::string bytes = fmt::format("{}{}\n", kSignature, kFormatVersion);
  bytes.resize(kAlignment);
  return bytes;
}

bool starts_like_a_journal(std::string_view bytes) { return bytes.starts_with(kSignature); }

RecordList split_records(const Bytes& file) {
  check_file_head(file.view());
  RecordList list{.end = kAlignment};
  for (bool lost = false; list.end < file.size;) {
    const std::optional<Header> header = header_at(file.view(), list.end);
    std::optional<Record> record = header ? record_under(*header, file) : std::nullopt;
    if (record) list.intact.push_back(std::move(*record));
    list.damaged += header ? !record : !lost;
    lost = !header;
    list.end = header ? header->end() : list.end + kAlignment;
  }
  return list;
}

}  // namespace conestream::journal
