#include "service/store/owed_results.hpp"

#include <map>
#include <nlohmann/json.hpp>

#include "core/scan/identification.hpp"
#include "io/files/folder_lock.hpp"
#include "service/archive/refinement_mark.hpp"
#include "service/archive/result_files.hpp"
#include "service/archive/scan_folders.hpp"
#include "service/archive/study_book.hpp"
#include "service/store/series_sending.hpp"

namespace conestream {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

/// Why a finding with this code holds its series back. Empty if it does not. An archive files a series by the numbers
/// that it carries, and with these findings some of those may be another patient's.
std::string hold_for(const Json& code) {
  if (code == Identification::kConflict) return "the start message and the worklist disagree about the patient";
  if (code == kStudyKeptApart) return "its order or study is that of an earlier scan of another patient";
  if (code == kStudyUnchecked) return "its order or study was not checked against those of other scans";
  return "";
}

/// Null if the report lacks it.
Json value_at(const Json& report, const char* path) {
  const Json::json_pointer pointer(path);
  return report.contains(pointer) ? report.at(pointer) : Json();
}

bool is_stored(const Json& report) { return value_at(report, "/archive/state") == name_of(StoreState::stored); }

/// Users may take reports away. A result is then still known to be written, because its mark of unfinished work is
/// gone.
bool is_written(const fs::path& result_folder, bool is_refined) {
  const fs::path unfinished =
      is_refined ? RefinementMark(result_folder.parent_path()).path() : result_folder / kUnreportedMark;
  std::error_code ignored;
  return fs::exists(result_folder / kReportFile, ignored) || !fs::exists(unfinished, ignored);
}

/// The folder of the series does not change once it is written, as the result's own does.
fs::file_time_type written_at(const fs::path& result_folder) {
  std::error_code no_series;
  return fs::last_write_time(result_folder / kDicomFolder, no_series);
}

}  // namespace

StoreDebt debt_for(const fs::path& result_folder, const ScanResult& result, const std::string& peer) {
  StoreDebt debt{.peer = peer, .slices = series_files(result_folder / kDicomFolder).size()};
  if (debt.slices == 0) {
    debt.hold = "it could not be written as DICOM, for the cause under write_errors in its report";
  }
  for (const Finding& finding : result.findings.all()) {
    if (debt.hold.empty()) debt.hold = hold_for(finding.code);
  }
  return debt;
}

bool owe_again(const fs::path& result_folder, bool is_refined, const std::string& peer) {
  const std::size_t slices = series_files(result_folder / kDicomFolder).size();
  if (slices == 0 || !is_written(result_folder, is_refined)) return false;
  const FolderLock lock(result_folder);
  const StoreMark mark(result_folder);
  const std::optional<StoreDebt> before = mark.read();
  note_in_report(result_folder, {StoreState::pending, peer});
  if (!before || !before->hold.empty()) mark.set({.peer = peer, .slices = slices});
  return true;
}

void owe_mask(const fs::path& scan_folder, const std::string& file_name, const std::string& peer) {
  const FolderLock lock(scan_folder);
  const StoreMark mark(scan_folder);
  if (std::optional<StoreDebt> debt = mark.read()) {
    // The name may be that of a mask that was sent, and then deleted.
    if (debt->confirmed.erase(file_name) > 0) mark.set(*debt);
    return;
  }
  const Json report = read_report(scan_folder);
  if (!is_stored(report) || value_at(report, "/archive/peer") != peer) return;
  StoreDebt debt{peer};
  for (const fs::path& file : result_files(scan_folder)) debt.confirmed.insert(file.filename());
  debt.confirmed.erase(file_name);
  mark.set(debt);
  note_in_report(scan_folder, {StoreState::pending, peer});
}

std::string why_held(const fs::path& result_folder) {
  if (const std::optional<StoreDebt> debt = StoreMark(result_folder).read()) return debt->hold;
  // There is no mark if the service ran without an archive, or if somebody has given the series up.
  const Json report = read_report(result_folder);
  if (is_stored(report)) return "";
  for (const Json& finding : value_at(report, "/findings")) {
    if (std::string hold = hold_for(value_at(finding, "/code")); !hold.empty()) return hold;
  }
  return "";
}

std::vector<OwedResult> owed_results(const fs::path& root) {
  std::multimap<fs::file_time_type, OwedResult> dated;
  for (const fs::directory_entry& entry : fs::directory_iterator(root)) {
    const std::string id = entry.path().filename();
    if (id.starts_with('.')) continue;  // Those are still open, or are being freed.
    for (const bool is_refined : {false, true}) {
      const fs::path folder = is_refined ? entry.path() / kRefinedFolder : entry.path();
      if (std::error_code not_ours; !fs::exists(folder / StoreMark::kFile, not_ours)) continue;
      const std::optional<StoreDebt> debt = StoreMark(folder).read();
      if (!debt || !is_written(folder, is_refined)) continue;
      const StoreState state = debt->hold.empty() ? StoreState::pending : StoreState::held;
      dated.emplace(written_at(folder), OwedResult{folder, {id, is_refined, state, debt->hold}});
    }
  }
  std::vector<OwedResult> results;
  results.reserve(dated.size());
  for (auto& [time, result] : dated) results.push_back(std::move(result));
  return results;
}

}  // namespace conestream
