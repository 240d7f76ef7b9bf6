#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "pipeline/service/finished_scan.hpp"
#include "pipeline/service/scan_monitor.hpp"
#include "pipeline/service/scan_record.hpp"

namespace conestream {

/// Keeps a reconstructor in step with a scan's record. Frames that cannot be reconstructed yet are held until they can.
class OpenScan {
 public:
  explicit OpenScan(ScanRecord record);

  const ScanRecord& record() const { return record_; }
  std::uint64_t number() const { return number_; }
  bool running() const { return running_; }

  /// Takes a view that the record lacks.
  void add(FrameMessage message);

  /// Says that more of its darks or flats have come since its first projection.
  void recalibrate() { recalibrated_ = true; }

  void replan(ReadingPlan plan);

  /// Gives up all but the first `count` frames, which turned out to belong to another scan.
  std::vector<FrameMessage> take_after(int count);

  /// Whether nothing more is worth waiting for.
  bool ready() const { return running_ && record_.has_every_view(); }

  LiveScan describe() const;

  /// Never throws for the scan's sake: what goes wrong is in the report, and the frames are then in the result.
  FinishedScan finish();

  ScanRecord into_record() && { return std::move(record_); }

 private:
  void follow_plan();
  void feed();
  void reconstruct(FinishedScan& scan);

  ScanRecord record_;
  std::uint64_t number_ = 0;
  ScanPatient patient_;
  bool running_ = false, recalibrated_ = false;
  std::size_t fed_ = 0;
  std::string obstacle_;
};

}  // namespace conestream
