#pragma once

#include <functional>
#include <list>
#include <string>

#include "service/scans/scan.hpp"

namespace conestream {

/// The scans that the service knows, and which of them a message belongs to.
///
/// A message with a token belongs to the newest scan of its name and token. One without belongs to the newest scan of
/// its name that came over the same connection. Failing that, it may take over the newest scan of its name, but only
/// if that scan's sender has hung up, and no other scan could be meant. A frame that is sent again shows which is
/// meant.
class Roster {
 public:
  /// Null if the message belongs to no scan so far.
  Scan* owner_of(const Message& message, const Origin& origin);

  /// Whether the frame could be one that a scan with a sender who hung up still lacks.
  bool could_be_remnant(const FrameMessage& frame) const;

  Scan& add_newest(Scan scan) { return scans_.emplace_front(std::move(scan)); }
  Scan& add_oldest(Scan scan) { return scans_.emplace_back(std::move(scan)); }
  void remove(const Scan& scan);

  /// Closes the finished scans that cannot be revised any more, and forgets the oldest closed ones. `on_closed` hears
  /// of those that still lack views.
  void close_old_scans(const std::function<void(const Scan&)>& on_closed);
  void forget_old_announcements();

  /// A start message whose sender hung up is kept for that sender, until a newer scan of its name has run its course.
  void supersede_abandoned_before(const Scan& finished);

  /// Newest first. A scan stays at its address until it is removed or forgotten.
  auto begin() { return scans_.begin(); }
  auto end() { return scans_.end(); }

 private:
  Scan* scan_to_take_over(const std::string& name, const FrameMessage* frame, const Origin& origin);
  bool has_moved_on(const Scan& scan) const;
  bool could_be_meant(const Scan& scan, const FrameMessage& frame) const;

  std::list<Scan> scans_;
};

}  // namespace conestream
