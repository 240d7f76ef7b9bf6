#pragma once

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

/// A report says that everything beside it is on the disk, so it comes last, and whole. Then `mark` is removed.
void write_report_file(const std::filesystem::path& folder, std::string_view text, const std::filesystem::path& mark);

/// Changes the report in this folder, if there is one. The file keeps its owner, and the time by which scans are
/// listed.
void amend_report(const std::filesystem::path& folder, const std::function<void(nlohmann::ordered_json&)>& change);

}  // namespace conestream
