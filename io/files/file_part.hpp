#pragma once

#include <cstddef>
#include <filesystem>

namespace conestream {

/// Reads `count` bytes from `offset` on, with all cores if they are many. False if the file does not have them.
[[nodiscard]] bool read_file_part(const std::filesystem::path& path, std::size_t offset, void* bytes,
                                  std::size_t count);

/// Touches fresh memory on all cores, before one core fills it from a file: the system can take longer to hand out
/// pages than the reader takes to fill them. It stops at a few times the file's size, as a damaged header may ask for
/// more.
void claim_pages(void* bytes, std::size_t count, const std::filesystem::path& source);

}  // namespace conestream
