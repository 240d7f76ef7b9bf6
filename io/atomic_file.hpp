#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

namespace conestream {

/// Calls `write` with a temporary path that has the same extension, then renames that to `path`.
/// If `write` throws, nothing is left behind and an earlier file is untouched.
void write_atomically(const std::filesystem::path& path,
                      const std::function<void(const std::filesystem::path&)>& write);

void write_text_file(const std::filesystem::path& path, std::string_view text);

}  // namespace conestream
