#pragma once

#include <cstdint>
#include <exception>
#include <string>

#include "service/archive/finished_scan.hpp"
#include "service/monitor/scan_monitor.hpp"
#include "service/scans/scan.hpp"

namespace conestream {

/// Keeps a reconstructor in step with a scan's frames. Frames that cannot be reconstructed yet are held until they can.
/// A protocol has one reconstructor, so only one feed may exist at a time.
class ScanFeed {
 public:
  explicit ScanFeed(Scan& scan);

  Scan& scan() const { return scan_; }
  std::uint64_t number() const { return number_; }
  bool is_running() const { return is_running_; }

  /// Passes on the frames that the scan has gained.
  void catch_up();

  /// Says that the scan has lost or replaced a frame, so that its volume must be begun again.
  void restart() { is_running_ = false; }

  /// Says that the scan has another plan than `before`.
  void follow_plan(const ReadingPlan& before);

  LiveScan describe() const;

  /// Never throws for the scan's sake: what goes wrong is in the result's findings.
  FinishedScan finish();

 private:
  bool falls_back_from(const std::exception& error);
  void reconstruct(FinishedScan& finished);

  Scan& scan_;
  std::uint64_t number_ = 0;
  ScanPatient patient_;
  bool is_running_ = false;
  std::size_t fed_ = 0;
  std::string obstacle_;
};

}  // namespace conestream
