#pragma once

#include <tbb/concurrent_queue.h>

#include <filesystem>
#include <memory>
#include <string>
#include <thread>

#include "service/archive/finished_scan.hpp"
#include "service/archive/scan_folders.hpp"
#include "service/archive/scan_journal.hpp"
#include "service/monitor/scan_monitor.hpp"

namespace conestream {

struct ArchiveSettings {
  bool dicom = false;
  bool journal = true;
};

/// The output folder. It writes finished scans on a thread of its own, and never overwrites anything.
class ScanArchive {
 public:
  /// Throws an InputError if `root` cannot be made or written to, or another service journals into it.
  ScanArchive(std::filesystem::path root, ScanMonitor& monitor, ArchiveSettings settings = {});

  /// Waits until every scan is written.
  ~ScanArchive();

  const std::filesystem::path& root() const { return root_; }
  bool keeps_journals() const { return settings_.journal; }

  /// Why a scan with this setup could not be written in full now. Empty if it could.
  std::string why_no_room_for(const Setup& setup) const;

  std::shared_ptr<ScanJournal> new_journal() const;

  /// The first id for a scan of this name that no folder has. It writes nothing, so a busy disk does not delay it.
  std::string free_id(const std::string& name) const;

  /// Makes the scan's folder, queues the scan, and waits while two others do.
  /// Failures go to the log, the monitor and the report.
  void write(FinishedScan scan);

 private:
  void make_folder(const FinishedScan& scan) const;
  void write_backlog();
  void write_files(FinishedScan& scan) const;

  std::filesystem::path root_;
  ScanMonitor& monitor_;
  ArchiveSettings settings_;
  std::shared_ptr<void> lock_;
  tbb::concurrent_bounded_queue<std::shared_ptr<FinishedScan>> backlog_;
  std::jthread writer_;
};

}  // namespace conestream
