#pragma once

#include <chrono>
#include <list>
#include <memory>
#include <string>

#include "service/archive/scan_archive.hpp"
#include "service/refine/refined_scan.hpp"

namespace conestream {

/// Shows each refined result at once, and keeps it until the disk has it. Only the refining thread uses it, so a
/// refined volume never stands in the queue of the quick ones.
class RefinedOutbox {
 public:
  RefinedOutbox(const ScanArchive& archive, ScanMonitor& monitor) : archive_(archive), monitor_(monitor) {}

  bool empty() const { return entries_.empty(); }
  /// No more should be made until the disk takes one.
  bool is_full() const { return entries_.size() >= kMostHeld; }

  void publish(RefinedScan scan);

  /// Tries those whose quick result is written, and that have not failed a moment ago.
  void write_due();

  /// Gives each a last attempt.
  void close();

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::size_t kMostHeld = 2;

  struct Entry {
    std::shared_ptr<const RefinedScan> scan;
    Clock::time_point due;
    std::string fault;
  };

  /// Returns whether the entry is done with.
  bool attempt(Entry& entry);
  void show_unwritten();

  const ScanArchive& archive_;
  ScanMonitor& monitor_;
  std::list<Entry> entries_;
};

}  // namespace conestream
