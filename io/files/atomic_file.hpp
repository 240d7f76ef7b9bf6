#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

namespace conestream {

/// Calls `write` with a path of the same name in a temporary folder, then renames that to `path`. Other files that
/// `write` made in that folder move first. If `write` throws, nothing is left behind and an earlier file is untouched.
void write_atomically(const std::filesystem::path& path,
                      const std::function<void(const std::filesystem::path&)>& write);

void write_text_file(const std::filesystem::path& path, std::string_view text);

/// Throws an InputError unless write_atomically() can put a file there. Call it before long work.
void check_writable(const std::filesystem::path& path);

/// Calls `write` with an empty temporary folder, then renames that to `folder`, which must be absent or empty.
void write_new_folder(const std::filesystem::path& folder,
                      const std::function<void(const std::filesystem::path&)>& write);

/// Throws an InputError unless write_new_folder() can put a folder there. Call it before long work.
void check_new_folder(const std::filesystem::path& folder);

/// Waits until a file and its name would survive a power cut.
void flush_to_disk(const std::filesystem::path& path);

}  // namespace conestream
