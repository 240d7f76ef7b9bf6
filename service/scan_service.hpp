#pragma once

#include <atomic>
#include <chrono>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/scan/message.hpp"
#include "service/archive/scan_archive.hpp"
#include "service/calibration_store.hpp"
#include "service/monitor/scan_monitor.hpp"
#include "service/monitor/service_health.hpp"
#include "service/open_scan.hpp"
#include "service/protocol.hpp"

namespace conestream {

/// The life cycle of scans: decides which scan each message belongs to, and when a scan is over.
/// It knows no transport. One thread calls everything but request_abort().
class ScanService {
 public:
  using Clock = std::chrono::steady_clock;
  /// Hears of each scan as it ends, before it is written. It must not wait for anything.
  using ScanListener = std::function<void(const ScanResult&)>;

  ScanService(std::vector<Setup> setups, BackendKind backend, ScanArchive& archive, ScanMonitor& monitor,
              ScanListener on_finished = {}, ReconstructorMaker make = make_live_reconstructor);

  /// Resumes or finishes what a crash left in the archive. Call it once, before the first message.
  void recover();

  /// A bad message is rejected, and harms nothing. Waits for the volume if the message ends a scan, and for a disk
  /// that lags.
  void receive(const Message& message);

  /// Counts and logs a message that could not be decoded.
  void reject(const std::string& cause);

  struct Rejections {
    std::uint64_t count = 0;
    std::string last_cause;
  };
  const Rejections& rejections() const { return rejections_; }

  /// Ends the open scan if it has been idle for too long or is to be aborted. Call it several times a second.
  void tick(Clock::time_point now = Clock::now());

  /// Finishes the open scan with the frames that it has.
  void shut_down();

  /// Asks that the scan with this LiveScan::number end now, and that its remaining frames be dropped.
  void request_abort(std::uint64_t number) { abort_request_ = number; }

  /// The projections of the open scan, if there is one.
  std::span<const FrameMessage> open_frames() const {
    return open_ ? open_->record().views.frames() : std::span<const FrameMessage>();
  }

 private:
  static constexpr std::size_t kScansRevisable = 2;  // Only these keep their frames.

  /// A scan that has no projection yet.
  struct Announcement {
    StartMessage start;
    std::shared_ptr<ScanJournal> journal;
    bool has_calibration = false;
  };

  /// A start message in the middle of a scan of the same name. Only a conflicting frame shows that it began another.
  struct Restart {
    StartMessage start;
    HeldViews::Mark mark = 0;
    ReadingPlan plan_before;
  };

  // scan_service.cpp: which scan a message belongs to.
  void on(const StartMessage& start);
  void on(const FrameMessage& message);
  void on(const EndMessage& end);
  void announce(const StartMessage& start, std::shared_ptr<ScanJournal> journal);
  bool joins_open_scan(const StartMessage& start);
  void calibrate(const FrameMessage& message);
  void continue_open_scan(const FrameMessage& message);
  void add_to_open_scan(const FrameMessage& message);
  void resolve_conflict(const FrameMessage& message);
  void reject_rivals();
  bool joins_finished_scan(const FrameMessage& message);
  void begin_revision(ScanRecord& record);
  void reopen_newest();
  void open_new_scan(const FrameMessage& first);
  void open_retake(const std::vector<FrameMessage>& frames);
  void show_draft(const ScanRecord& record);
  void show_open_scan();
  void count_repeat();

  // scan_endings.cpp: when a scan is over, and what happens then.
  void watch_journals();
  void finish(Ending ending);
  ScanRecord close(OpenScan scan, Ending ending);
  void drop_empty_draft(ScanRecord& record);
  void drop_announcement(Ending ending);
  void publish(FinishedScan& scan, Ending ending);

  // scan_recovery.cpp
  void list_recallable_scans();
  void recall(const std::string& name);
  std::vector<FrameMessage> frames_before(const Journal& journal);
  void resume(const std::filesystem::path& folder, const Journal& journal);

  bool is_open(const std::string& name) const { return open_ && open_->record().name == name; }
  bool is_announced(const std::string& name) const { return announced_ && announced_->start.scan == name; }
  std::deque<ScanRecord>::iterator find_finished(const std::string& name);

  BackendKind backend_;
  Protocols protocols_;
  ScanArchive& archive_;
  ScanMonitor& monitor_;
  ScanListener on_finished_;
  ServiceHealth health_;
  std::optional<CalibrationStore> calibrations_;

  std::optional<Announcement> announced_;
  std::optional<OpenScan> open_;
  std::optional<Restart> restart_;
  std::optional<StartMessage> spare_start_;  ///< One that was passed over, whose frames may still come.

  std::vector<FrameMessage> rivals_;   ///< The latest frames, if they conflict with the open scan's.
  HeldViews::Mark before_rivals_ = 0;  ///< Where the frames begin that may belong with them.
  std::deque<ScanRecord> finished_;    ///< Newest first.
  std::map<std::string, std::filesystem::path> recallable_;  ///< The newest scans of the process before, by name.
  MessageTally tally_;
  Rejections rejections_;
  Clock::time_point last_activity_, next_check_;
  std::atomic<std::uint64_t> abort_request_ = 0;
};

}  // namespace conestream
