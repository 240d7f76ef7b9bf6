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
/// if that scan's sender has hung up, and no other scan could be meant.
class Roster {
 public:
  /// Null if the message belongs to no scan so far.
  Scan* owner_of(const Message& message, const Origin& origin);

  /// A scan of this name that has a start message and is under way, but is another sender's. Null if there is none.
  const Scan* announced_by_another(const std::string& name, const Origin& origin) const;

  Scan& add_newest(Scan scan) { return scans_.emplace_front(std::move(scan)); }
  Scan& add_oldest(Scan scan) { return scans_.emplace_back(std::move(scan)); }
  void remove(const Scan& scan);

  /// Closes the finished scans that cannot be revised any more, and forgets the oldest closed ones. `on_closed` hears
  /// of those that still lack views.
  void close_old_scans(const std::function<void(const Scan&)>& on_closed);
  void forget_old_announcements();

  /// Newest first. A scan stays at its address until it is removed or forgotten.
  auto begin() { return scans_.begin(); }
  auto end() { return scans_.end(); }

 private:
  Scan* scan_to_take_over(const std::string& name, const FrameMessage* frame, const Origin& origin);

  std::list<Scan> scans_;
};

}  // namespace conestream
