#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

/// A journal's framing: checksummed records, end to end. docs/journal.md gives the bytes.
namespace conestream::journal {

constexpr int kFormatVersion = 1;
constexpr std::size_t kAlignment = 64;

/// Bytes, and what keeps them alive.
struct Bytes {
  std::shared_ptr<const void> data;
  std::size_t size = 0;

  static Bytes owning(std::string bytes);
  std::string_view view() const { return {static_cast<const char*>(data.get()), size}; }
  Bytes part(std::size_t offset, std::size_t count) const { return {{data, view().data() + offset}, count}; }
};

struct Record {
  std::string text;  ///< A JSON object.
  Bytes data;

  /// In the file, so a multiple of kAlignment.
  std::size_t size() const;

  /// The CRC-32 of the text and the data.
  std::uint32_t checksum() const;

  /// What goes before the data of a record at this place in a file. Zeros after the data make up size().
  std::string head(std::uint64_t offset) const;
};

/// The first kAlignment bytes of every journal.
std::string file_head();
bool starts_like_a_journal(std::string_view bytes);

struct RecordList {
  std::vector<Record> intact;  ///< Their data is not copied.
  int damaged = 0;             ///< Records that are torn or fail a checksum. A run of unreadable bytes counts once.
  std::uint64_t end = 0;       ///< Where another record may go.
};

/// Throws an InputError unless the file is a journal of a version that this release reads.
RecordList split_records(const Bytes& file);

}  // namespace conestream::journal
