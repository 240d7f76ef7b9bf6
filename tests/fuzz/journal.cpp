#include "journal/journal.hpp"

#include "core/error.hpp"
#include "tests/fuzz/targets.hpp"

namespace conestream::fuzz {
namespace {

namespace format = conestream::journal;

/// With right checksums, which no mutation would get past.
std::string file_of_records(std::string_view input) {
  std::string file = format::file_head();
  for (const std::string_view each : split(input, kBetweenMessages)) {
    const std::vector<std::string_view> parts = split(each, kBetweenParts);
    const format::Record record{std::string(parts.front()),
                                format::Bytes::owning(std::string(parts.size() > 1 ? parts[1] : ""))};
    const std::size_t offset = file.size();
    file += record.head(offset);
    file += record.data.view();
    file.resize(offset + record.size());
  }
  return file;
}

void read(std::string_view file) {
  try {
    const WirePart bytes = copy_of(file);
    const Journal journal = format::parse(format::split_records({bytes.data, bytes.size}));
    for (const FrameMessage& message : journal.frames) touch(message.frame);
  } catch (const InputError& error) {
    require(*error.what() != '\0', "a refusal has a cause");
  }
}

}  // namespace

/// As a file, as records, and as records that are torn somewhere.
void journal(std::string_view input) {
  read(format::file_head() + std::string(input));
  const std::string file = file_of_records(input);
  read(file);
  read(std::string_view(file).substr(0, std::hash<std::string_view>{}(input) % file.size()));
}

}  // namespace conestream::fuzz
