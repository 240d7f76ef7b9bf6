#pragma once

#include <cstddef>
#include <filesystem>

namespace conestream {

/// Reads `count` bytes from `offset` on, with all cores if they are many. False if the file does not have them.
[[nodiscard]] bool read_file_part(const std::filesystem::path& path, std::size_t offset, void* bytes,
                                  std::size_t count);

}  // namespace conestream
