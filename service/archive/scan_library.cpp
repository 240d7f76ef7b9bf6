#include "service/archive/scan_library.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>
#include <utility>

#include "core/support/text.hpp"
#include "io/volumes/volume_file.hpp"
#include "service/archive/scan_folders.hpp"
#include "service/archive/scan_name.hpp"

namespace conestream {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr std::size_t kRegionsKept = 8;

}  // namespace

ScanLibrary::ScanLibrary(fs::path root, BackendKind backend, const ScanMonitor& monitor)
    : root_(std::move(root)), backend_(backend), monitor_(monitor) {}

fs::path ScanLibrary::folder(const std::string& id) const {
  if (!is_scan_id(id)) throw NotFound("there is no scan {}", in_quotes(id));
  return root_ / id;
}

Json ScanLibrary::reports(std::size_t limit) const {
  const ServiceState state = monitor_.state();
  std::vector<std::string> in_memory;
  if (state.latest) in_memory.push_back(state.latest->report.id);
  for (const UnwrittenScan& each : state.unwritten | std::views::reverse) {
    if (std::ranges::count(in_memory, each.scan->report.id) == 0) in_memory.push_back(each.scan->report.id);
  }
  Json reports = Json::array();
  for (const std::string& id : in_memory | std::views::take(limit)) reports.push_back(report(id, state));
  for (const fs::path& each : finished_folders_newest_first(root_)) {
    if (reports.size() >= limit) break;
    if (std::ranges::count(in_memory, each.filename().string()) > 0) continue;
    if (Json found = read_report(each); !found.is_null()) reports.push_back(std::move(found));
  }
  return reports;
}

Json ScanLibrary::report(const std::string& id) const { return report(id, monitor_.state()); }

Json ScanLibrary::report(const std::string& id, const ServiceState& state) const {
  if (Json written = read_report(folder(id)); !written.is_null()) return written;
  if (const UnwrittenScan* unwritten = state.unwritten_scan(id)) return *unwritten->scan;
  if (state.latest && state.latest->report.id == id) return *state.latest;
  throw NotFound("there is no scan {}", in_quotes(id));
}

Volume ScanLibrary::volume(const std::string& id) {
  const ServiceState state = monitor_.state();
  if (const auto& latest = state.latest; latest && latest->report.id == id) {
    return state.gpu_has_failed ? latest->result.host : latest->result.resident;
  }
  if (const UnwrittenScan* unwritten = state.unwritten_scan(id)) return unwritten->scan->result.host;
  const BackendKind backend = state.gpu_has_failed ? BackendKind::cpu : backend_;
  const fs::path path = folder(id) / kVolumeFile;
  std::error_code error;
  const auto written = fs::last_write_time(path, error);
  if (error) return {};
  const std::lock_guard lock(opening_);
  if (path != opened_path_ || written != opened_time_ || (state.gpu_has_failed && opened_.location == Location::gpu)) {
    opened_path_.clear();
    opened_ = {};
    opened_ = placed_for(backend, read_volume(path));
    opened_path_ = path;
    opened_time_ = written;
  }
  return opened_;
}

std::vector<std::string> ScanLibrary::files(const std::string& id) const {
  std::vector<std::string> names;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder(id), error)) {
    const std::string name = entry.path().filename();
    if (fs::is_regular_file(entry.symlink_status(error)) && name != kUnreportedMark) names.push_back(name);
  }
  std::ranges::sort(names);
  return names;
}

fs::path ScanLibrary::file(const std::string& id, const std::string& name) const {
  report(id);  // Other folders under the root are not ours to hand out.
  if (std::ranges::count(files(id), name) == 0) throw NotFound("scan '{}' has no file {}", id, in_quotes(name));
  return folder(id) / name;
}

GrownRegion ScanLibrary::grow(const std::string& id, const GrowRequest& request) {
  const Volume source = volume(id);
  if (!source.data) throw NotFound("there is no volume of scan {}", in_quotes(id));
  Region region = grower_.grow(source, request);
  const std::lock_guard lock(growing_);
  if (regions_.size() == kRegionsKept) regions_.pop_front();
  return regions_.emplace_back(GrownRegion{++regions_grown_, id, std::move(region)});
}

GrownRegion ScanLibrary::region(int number) const {
  const std::lock_guard lock(growing_);
  const auto found = std::ranges::find(regions_, number, &GrownRegion::number);
  if (found == regions_.end()) throw NotFound("there is no region {}: only the last {} are kept", number, kRegionsKept);
  return *found;
}

std::string ScanLibrary::save_mask(const std::string& id, const Volume& mask) {
  const std::lock_guard lock(saving_);
  for (int number = 1;; ++number) {
    const fs::path path = folder(id) / fmt::format("mask-{}.nii.gz", number);
    if (fs::exists(path)) continue;
    write_volume(path, mask);
    return path.filename();
  }
}

}  // namespace conestream
