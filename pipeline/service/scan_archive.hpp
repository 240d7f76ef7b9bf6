#pragma once

#include <tbb/concurrent_queue.h>

#include <filesystem>
#include <memory>
#include <string>
#include <thread>

#include "pipeline/service/finished_scan.hpp"
#include "pipeline/service/scan_monitor.hpp"

namespace conestream {

/// The output folder. It writes finished scans on a thread of its own, and never overwrites anything.
class ScanArchive {
 public:
  static constexpr const char* kVolumeFile = "volume.nii";
  static constexpr const char* kReportFile = "report.json";

  /// Throws an InputError if `root` cannot be made or written to.
  ScanArchive(std::filesystem::path root, ScanMonitor& monitor, bool with_dicom = false);

  /// Waits until every scan is written.
  ~ScanArchive();

  const std::filesystem::path& root() const { return root_; }

  /// Makes a new folder for the scan, and sets its report's id or, failing that, a write error.
  void claim_folder(ScanReport& report) const;

  /// Queues the scan, and waits while two others do. Failures go to the log, the monitor and the report.
  void write(FinishedScan scan);

 private:
  void write_backlog();
  void write_files(FinishedScan& scan) const;

  std::filesystem::path root_;
  ScanMonitor& monitor_;
  bool with_dicom_;
  tbb::concurrent_bounded_queue<std::shared_ptr<FinishedScan>> backlog_;
  std::jthread writer_;
};

}  // namespace conestream
