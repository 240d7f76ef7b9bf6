#pragma once

#include <chrono>
#include <condition_variable>
#include <list>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "service/archive/scan_writer.hpp"
#include "service/monitor/scan_monitor.hpp"

namespace conestream {

/// Writes finished scans on a thread of its own. A scan that the disk does not take stays in memory, is tried again
/// twice a second, and holds up no other. It keeps the monitor's list of unwritten scans up to date.
class WriteQueue {
 public:
  explicit WriteQueue(ScanMonitor& monitor);
  ~WriteQueue();

  /// Waits while two other scans have not had their first attempt.
  void push(ScanWriter writer);

  /// Gives every scan a last attempt, and returns the ids of those that are still not written.
  std::vector<std::string> close();

 private:
  using Clock = std::chrono::steady_clock;

  struct Job {
    ScanWriter writer;
    Clock::time_point due;  ///< The earliest time there is, until its first attempt.
    std::string fault;
  };

  void run();
  bool attempt(Job& job);
  void show_fault(const FinishedScan& scan, const std::string& fault, bool is_first);
  void show_written(const ScanWriter& writer, bool has_failed_before);

  ScanMonitor& monitor_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Job> jobs_;
  bool is_closing_ = false;
  std::jthread thread_;
};

}  // namespace conestream
