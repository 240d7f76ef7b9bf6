#pragma once

#include <sys/types.h>

#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

/// What lies in the output folder. A scan is written into a hidden folder, which takes the scan's id as it ends.
/// The scan is finished once that folder has a report.
namespace conestream {

constexpr const char* kVolumeFile = "volume.nii";
constexpr const char* kReportFile = "report.json";
constexpr const char* kRefinedFolder = "refined";  ///< In a scan's folder. It has a volume and a report of its own.
/// Lies beside a journal until there is a report. Users may take reports away, and must not get those scans again.
constexpr const char* kUnreportedMark = ".unreported";
constexpr mode_t kScanFolderMode = 0750;

/// Null unless the folder holds one of our reports. Its id follows the folder, which users may rename.
nlohmann::ordered_json read_report(const std::filesystem::path& folder);

std::vector<std::filesystem::path> finished_folders_newest_first(const std::filesystem::path& root);

/// A hidden name that nothing has.
std::filesystem::path new_open_folder(const std::filesystem::path& root);

struct UnfinishedFolder {
  std::filesystem::path path;
  std::string id;  ///< The name that it had, if its scan had ended.
};

/// Makes each folder that has a journal and never got its report look like an open scan's again, and returns them.
/// Whatever else they hold moves into a subfolder, since it is about to be made anew.
std::vector<UnfinishedFolder> reopen_unfinished_folders(const std::filesystem::path& root);

}  // namespace conestream
