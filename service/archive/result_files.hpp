#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <string_view>

/// The steps by which a quick or a refined result gets into its folder. Each throws an Error if the disk refuses.
namespace conestream {

constexpr const char* kPictureFile = "volume.png";
constexpr const char* kDicomFolder = "dicom";

/// A write that is bound to fail would still take the last free space from the journals, again and again.
void require_space(const std::filesystem::path& path, std::size_t bytes);

/// A file, or a folder and the files in it.
void flush_all(const std::filesystem::path& path);

/// The text is on the disk before the file has its name, so a power cut leaves the old file or the whole new one. The
/// name is safe once the caller has flushed the file.
void replace_text_file(const std::filesystem::path& path, std::string_view text);

/// A report says that everything beside it is on the disk, so it comes last, and whole. Then `mark` is removed.
void write_report_file(const std::filesystem::path& folder, std::string_view text, const std::filesystem::path& mark);

/// Changes the report in this folder, if there is one. The file keeps its owner, and the time by which scans are
/// listed.
void amend_report(const std::filesystem::path& folder, const std::function<void(nlohmann::ordered_json&)>& change);

/// When to try again, now that an attempt to write a result has failed.
std::chrono::steady_clock::time_point time_to_retry(std::chrono::steady_clock::time_point attempt_began);

}  // namespace conestream
