#pragma once

#include <deque>
#include <filesystem>
#include <mutex>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "core/error.hpp"
#include "pipeline/finished/region_grower.hpp"
#include "service/monitor/scan_monitor.hpp"

namespace conestream {

/// A request names a scan, a region or a file that the service does not have.
class NotFound : public InputError {
 public:
  using InputError::InputError;
};

/// A region, and the scan that it was grown on.
struct GrownRegion {
  int number = 0;
  std::string scan_id;
  Region region;
};

/// The finished scans, in memory and on disk, and the regions grown on them. Any thread may call it.
class ScanLibrary {
 public:
  ScanLibrary(std::filesystem::path root, BackendKind backend, const ScanMonitor& monitor);

  /// An array of the newest reports, newest first.
  nlohmann::ordered_json reports(std::size_t limit) const;
  nlohmann::ordered_json report(const std::string& id) const;

  /// Where the back end works on it. The latest scan's is the one that the back end made, and no copy.
  /// An earlier one is read from disk, and kept until another is asked for. It has no data if none was made.
  Volume volume(const std::string& id);

  std::filesystem::path folder(const std::string& id) const;

  /// The plain files in a scan's folder, by name.
  std::vector<std::string> files(const std::string& id) const;
  std::filesystem::path file(const std::string& id, const std::string& name) const;

  /// The last few regions are kept.
  GrownRegion grow(const std::string& id, const GrowRequest& request);
  GrownRegion region(int number) const;

  /// Writes a mask into its scan's folder under a new name, which it returns.
  std::string save_mask(const std::string& id, const Volume& mask);

 private:
  nlohmann::ordered_json report(const std::string& id, const ServiceState& state) const;

  std::filesystem::path root_;
  BackendKind backend_;
  const ScanMonitor& monitor_;
  RegionGrower grower_;

  std::mutex opening_;
  std::filesystem::path opened_path_;
  std::filesystem::file_time_type opened_time_;
  Volume opened_;

  mutable std::mutex growing_;
  std::deque<GrownRegion> regions_;
  int regions_grown_ = 0;

  std::mutex saving_;
};

}  // namespace conestream
