#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "service/announcer.hpp"
#include "service/scheduler.hpp"

namespace conestream {

/// Takes up what an earlier process left in the output folder.
class ScanRecovery {
 public:
  ScanRecovery(Roster& roster, Protocols& protocols, ScanArchive& archive, ScanMonitor& monitor, Scheduler& scheduler,
               Announcer& announcer)
      : roster_(roster),
        protocols_(protocols),
        archive_(archive),
        monitor_(monitor),
        scheduler_(scheduler),
        announcer_(announcer) {}

  /// Opens the scans that were open, and finishes those that had ended but have no report.
  void resume_unfinished_scans();

  enum class Which {
    all,
    cut_off,  ///< Only those that the earlier process ended because it was stopped.
  };
  /// Puts the earlier process's finished scans of this name back on the roster, so that a frame can join them.
  /// A journal may be gigabytes long, so it is read only when such a frame comes. An empty token stands for any.
  void recall(const std::string& name, const std::string& token, Which which);

 private:
  struct Recallable {
    std::string name, token;
    std::filesystem::path folder;
    bool was_cut_off = false;
  };

  void list_recallable_scans();
  void resume(const UnfinishedFolder& unfinished, const Journal& journal, bool is_newest);
  void resume_without_frames(const UnfinishedFolder& unfinished, const Journal& journal);
  std::vector<FrameMessage> frames_before(const Journal& journal);

  Roster& roster_;
  Protocols& protocols_;
  ScanArchive& archive_;
  ScanMonitor& monitor_;
  Scheduler& scheduler_;
  Announcer& announcer_;
  std::vector<Recallable> recallable_;  ///< Newest first.
};

}  // namespace conestream
