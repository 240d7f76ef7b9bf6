#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/scan/message.hpp"
#include "service/archive/message_tally.hpp"
#include "service/monitor/scan_monitor.hpp"

namespace conestream {

/// Counts what became of each message, for the reports, the log and the monitor.
class MessageLog {
 public:
  explicit MessageLog(ScanMonitor& monitor) : monitor_(monitor) {}

  void reject(const std::string& cause);
  /// Rejects and clears frames that brought other pixels for their views.
  void reject_strays(std::vector<FrameMessage>& strays);
  void count_repeat();

  /// The counts since the last report.
  MessageTally& tally() { return tally_; }

  /// Sets aside what came before a new scan's start, so that its report does not answer for that.
  void begin_scan();

  struct Rejections {
    std::uint64_t count = 0;
    std::string last_cause;
  };
  /// Since the process began.
  const Rejections& rejections() const { return rejections_; }

 private:
  ScanMonitor& monitor_;
  MessageTally tally_;
  Rejections rejections_;
};

/// Such as "frame 7 of scan 'knee': ", to go before the cause of a rejection.
std::string label_of(const FrameMessage& message);

}  // namespace conestream
