#pragma once

#include <memory>
#include <string>

#include "service/publisher.hpp"
#include "service/scans/roster.hpp"

namespace conestream {

/// Puts new scans on the roster, gives scans their journals, and takes off those that never got a projection.
class Announcer {
 public:
  Announcer(Roster& roster, Protocols& protocols, ScanArchive& archive, ScanMonitor& monitor, Publisher& publisher)
      : roster_(roster), protocols_(protocols), archive_(archive), monitor_(monitor), publisher_(publisher) {}

  /// A scan that has had its start message. The message is journalled, so that the scan keeps its patient in a crash.
  Scan& announce(const StartMessage& start, const Origin& origin, const std::string& key = new_scan_key());

  /// A scan that is known only by its name so far.
  Scan& announce(const std::string& name, const Origin& origin);

  /// Takes back a sender's earlier announcements of this name, now that it sends another.
  void supersede(const std::string& name, const Origin& origin);

  /// Throws an InputError if the service cannot hold the frames of an announced scan, or has turned it away before.
  void admit(Scan& scan, int view) const;

  /// Makes sure that an announced or finished scan has a draft with a journal, and shows that to the monitor.
  /// `continued` is a journal that an earlier process began.
  void open_draft(Scan& scan, std::shared_ptr<ScanJournal> continued = {});

  /// Removes an announced scan. With a `failure`, it is reported first.
  void withdraw(Scan& scan, Ending ending, const std::string& failure = "");

  /// Reports the announced scans from there that have had a message rejected, and no projection. Their
  /// start messages are kept, in case projections do come.
  void give_up_rejected(const Origin& origin);

  /// Reports all such scans. The others stay in their journals, for the next process.
  void shut_down();

 private:
  void give_up_rejected_if(Ending ending, const std::function<bool(const Scan&)>& is_meant);

  Roster& roster_;
  Protocols& protocols_;
  ScanArchive& archive_;
  ScanMonitor& monitor_;
  Publisher& publisher_;
};

/// Why an announced scan has failed.
std::string nothing_arrived(const Scan& scan);

}  // namespace conestream
