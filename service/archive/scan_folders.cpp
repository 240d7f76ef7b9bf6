#include "service/archive/scan_folders.hpp"

#include <algorithm>
#include <chrono>
#include <fstream>
#include <nlohmann/json.hpp>
#include <ranges>
#include <utility>

#include "core/log.hpp"
#include "service/archive/scan_journal.hpp"
#include "service/archive/scan_name.hpp"

namespace conestream {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr std::string_view kOpenPrefix = ".open-";
constexpr std::string_view kLeftoversPrefix = "interrupted-";

/// The folders that have a file of one of these names, in the order in which those were last written.
std::vector<fs::path> folders_with(const fs::path& root, std::initializer_list<const char*> names) {
  std::vector<std::pair<fs::file_time_type, fs::path>> dated;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(root, error)) {
    for (const char* name : names) {
      const auto written = fs::last_write_time(entry.path() / name, error);
      if (error) continue;
      dated.emplace_back(written, entry.path());
      break;
    }
  }
  std::ranges::sort(dated);
  const auto folders = std::views::values(dated);
  return {folders.begin(), folders.end()};
}

bool is_open_folder(const fs::path& folder) { return folder.filename().string().starts_with(kOpenPrefix); }

void set_leftovers_aside(const fs::path& folder) {
  fs::path aside;
  for (int number = 1; aside.empty() || fs::exists(aside); ++number) {
    aside = folder / fmt::format("{}{}", kLeftoversPrefix, number);
  }
  for (const fs::path& file : std::vector<fs::path>(fs::directory_iterator(folder), {})) {
    const std::string name = file.filename();
    if (name == ScanJournal::kUnfinishedFile || name == kUnreportedMark || name.starts_with(kLeftoversPrefix)) continue;
    fs::create_directory(aside);
    fs::rename(file, aside / name);
  }
}

fs::path reopen(const fs::path& folder) {
  if (!fs::exists(folder / ScanJournal::kUnfinishedFile)) {
    fs::rename(folder / ScanJournal::kFile, folder / ScanJournal::kUnfinishedFile);
  }
  set_leftovers_aside(folder);
  if (is_open_folder(folder)) return folder;
  fs::path hidden = new_open_folder(folder.parent_path());
  fs::rename(folder, hidden);
  return hidden;
}

}  // namespace

Json read_report(const fs::path& folder) {
  Json report = Json::parse(std::ifstream(folder / kReportFile), nullptr, false);
  if (!report.is_object() || !report["finished_at"].is_string() || !report["status"].is_string()) return {};
  report["id"] = folder.filename().string();
  return report;
}

std::vector<fs::path> finished_folders_newest_first(const fs::path& root) {
  std::vector<fs::path> folders = folders_with(root, {kReportFile});
  std::erase_if(folders, [](const fs::path& folder) { return !is_scan_id(folder.filename().string()); });
  std::ranges::reverse(folders);
  return folders;
}

fs::path new_open_folder(const fs::path& root) {
  std::error_code ignored;
  for (auto number = std::chrono::system_clock::now().time_since_epoch().count();; ++number) {
    fs::path folder = root / fmt::format("{}{}", kOpenPrefix, number);
    if (!fs::exists(folder, ignored)) return folder;
  }
}

std::vector<UnfinishedFolder> reopen_unfinished_folders(const fs::path& root) {
  std::vector<UnfinishedFolder> reopened;
  for (const fs::path& folder : folders_with(root, {ScanJournal::kUnfinishedFile, ScanJournal::kFile})) {
    try {
      if (!is_open_folder(folder) && !fs::exists(folder / kUnreportedMark)) continue;
      if (fs::exists(folder / kReportFile)) {
        fs::remove(folder / kUnreportedMark);
      } else {
        reopened.push_back({reopen(folder), is_open_folder(folder) ? "" : folder.filename().string()});
      }
    } catch (const fs::filesystem_error& error) {
      logging::error("cannot take up the unfinished scan in {}: {}", folder.string(), error.code().message());
    }
  }
  return reopened;
}

}  // namespace conestream
