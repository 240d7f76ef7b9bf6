#pragma once

#include <optional>

#include "service/publisher.hpp"
#include "service/scan_feed.hpp"
#include "service/scans/roster.hpp"

namespace conestream {

/// Shares the reconstructor among the open scans, and turns those that are over into results.
/// The oldest open scan is live. A rival that ends before it is reconstructed at once, and a revision of an older scan
/// waits until no scan is live.
class Scheduler {
 public:
  /// Called with the start message of a seam that no frame followed. It may be the next patient's.
  using SpareStartListener = std::function<void(const StartMessage&, const Origin&)>;

  Scheduler(Roster& roster, ScanMonitor& monitor, MessageLog& log, Publisher& publisher, SpareStartListener on_spare)
      : roster_(roster), monitor_(monitor), log_(log), publisher_(publisher), on_spare_start_(std::move(on_spare)) {}

  /// The live scan's. Null if no scan is live.
  const ScanFeed* feed() const { return feed_ ? &*feed_ : nullptr; }
  /// Null unless this scan is live.
  ScanFeed* feed_of(const Scan& scan) { return feed_ && &feed_->scan() == &scan ? &*feed_ : nullptr; }

  /// Only the live scan has been tried. For the others, a known protocol and a flat are the best sign there is.
  bool can_be_read(const Scan& scan);

  /// Gives an open scan another plan.
  void replan(Scan& scan, ReadingPlan plan);

  /// Says that an open scan is over. advance() then makes its result.
  static void end(Scan& scan, Ending ending);

  /// A sender takes one scan at a time, so its next scan ends the one before. Other senders' scans go on, unless those
  /// senders have hung up.
  void end_scans_left_by(const Origin& origin);

  /// Ends the scans that have been quiet for too long.
  void end_idle_scans(ServiceClock::time_point now);

  /// Does all that is due: feeds the live scan, and finishes the scans that are over. Scans may be forgotten by it.
  void advance();

  /// Tells the monitor which scans are open, and how far the live one has got.
  void show();

 private:
  void make_oldest_live();
  Scan* next_to_finish();
  void finish(Scan& scan);

  Roster& roster_;
  ScanMonitor& monitor_;
  MessageLog& log_;
  Publisher& publisher_;
  SpareStartListener on_spare_start_;
  std::optional<ScanFeed> feed_;
  bool shows_scans_ = false;
};

}  // namespace conestream
