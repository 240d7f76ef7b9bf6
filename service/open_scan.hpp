#pragma once

#include <cstdint>
#include <exception>
#include <string>
#include <vector>

#include "service/archive/finished_scan.hpp"
#include "service/monitor/scan_monitor.hpp"
#include "service/scan_record.hpp"

namespace conestream {

/// Keeps a reconstructor in step with a scan's record. Frames that cannot be reconstructed yet are held until they can.
class OpenScan {
 public:
  explicit OpenScan(ScanRecord record);

  const ScanRecord& record() const { return record_; }
  std::uint64_t number() const { return number_; }
  bool running() const { return running_; }

  /// Takes a view that the record lacks, or one that would_replace() another.
  void add(FrameMessage message);

  /// Whether the frame is good, and the one held for its view is blank, saturated or has NaN.
  bool would_replace(const FrameMessage& message) const;

  /// Says that more of its darks or flats have come since its first projection.
  void recalibrate();

  void replan(ReadingPlan plan);

  /// See ScanRecord::take_since().
  std::vector<FrameMessage> take_since(HeldViews::Mark mark);

  /// Whether nothing more is worth waiting for.
  bool ready() const { return running_ && record_.has_every_view() && !record_.plan.is_doubted(); }

  LiveScan describe() const;

  /// Never throws for the scan's sake: what goes wrong is in the report.
  FinishedScan finish();

  ScanRecord into_record() && { return std::move(record_); }

 private:
  void follow_plan();
  void feed();
  bool falls_back_from(const std::exception& error);
  void reconstruct(FinishedScan& scan);

  ScanRecord record_;
  std::uint64_t number_ = 0;
  ScanPatient patient_;
  bool running_ = false;
  std::size_t fed_ = 0;
  std::string obstacle_;
};

}  // namespace conestream
