#pragma once

#include <string>
#include <vector>

#include "service/archive/scan_archive.hpp"
#include "service/monitor/scan_monitor.hpp"
#include "service/protocols.hpp"

namespace conestream {

/// Tells the monitor and the log what stands in the way of scans, as soon as that changes.
class ServiceHealth {
 public:
  ServiceHealth(Protocols& protocols, const ScanArchive& archive, ScanMonitor& monitor)
      : protocols_(protocols), archive_(archive), monitor_(monitor) {}

  /// Looks at the disk's space and at each protocol's flat.
  void check_readiness();

  /// Empty if journals are being written.
  void set_journal_fault(const std::string& cause);

  void set_gpu_fault(const std::string& cause);

 private:
  void set(std::string& alert, std::string text);

  Protocols& protocols_;
  const ScanArchive& archive_;
  ScanMonitor& monitor_;
  std::vector<Readiness> readiness_;
  std::string space_alert_, journal_alert_, gpu_alert_;
  bool is_journalling_ = false;
};

}  // namespace conestream
