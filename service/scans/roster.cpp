#include "service/scans/roster.hpp"

#include <algorithm>

namespace conestream {
namespace {

constexpr int kScansRevisable = 2;  // Only these keep their frames.
constexpr int kScansRemembered = 64;
constexpr int kAnnouncementsRemembered = 256;
// An open journal takes two threads. An older announcement gets a new journal if its projections do come.
constexpr int kAnnouncementsJournalled = 8;

template <class Condition>
Scan* newest(std::list<Scan>& scans, const std::string& name, const Condition& holds) {
  const auto found = std::ranges::find_if(scans, [&](const Scan& scan) { return scan.name == name && holds(scan); });
  return found == scans.end() ? nullptr : &*found;
}

}  // namespace

Scan* Roster::owner_of(const Message& message, const Origin& origin) {
  const std::string& name = scan_name_of(message);
  const auto is_from_there = [&](const Scan& scan) { return scan.has_heard_from(origin) && !scan.is_superseded; };
  if (origin.token.empty()) {
    Scan* own = newest(scans_, name, is_from_there);
    return own ? own : scan_to_take_over(name, std::get_if<FrameMessage>(&message), origin);
  }
  if (Scan* own = newest(scans_, name, [&](const Scan& scan) { return scan.token == origin.token; })) return own;
  // Some senders put their token in the start message alone, and that may come after the first frames.
  return newest(scans_, name, [&](const Scan& scan) {
    return scan.token.empty() && scan.revision.number == 0 && is_from_there(scan);
  });
}

Scan* Roster::scan_to_take_over(const std::string& name, const FrameMessage* frame, const Origin& origin) {
  // A scan is free once its sender has hung up. So is a closed one, since senders often stay connected after a scan.
  const auto is_free = [](const Scan& scan) { return scan.is_abandoned() || scan.state() == ScanState::closed; };
  Scan* candidate = newest(scans_, name, [](const Scan& scan) { return !scan.is_superseded; });
  if (!candidate) return nullptr;
  if (origin.connection && frame && frame->kind == FrameKind::projection) {
    const auto has_this_frame = [&](const Scan& scan) { return scan.views.match(*frame) == HeldViews::Match::repeat; };
    Scan* proven = newest(scans_, name, has_this_frame);
    // The same frames after a new start message are a replay, and make another scan.
    if (proven && is_free(*proven) && (proven->is_open() || candidate->state() != ScanState::announced)) return proven;
    const auto is_rival = [&](const Scan& scan) { return &scan != candidate && could_be_meant(scan, *frame); };
    if (newest(scans_, name, is_rival)) return nullptr;
  }
  return is_free(*candidate) ? candidate : nullptr;
}

bool Roster::could_be_remnant(const FrameMessage& frame) const {
  return std::ranges::any_of(scans_, [&](const Scan& scan) {
    return scan.name == frame.scan && scan.is_abandoned() && could_be_meant(scan, frame);
  });
}

/// Whether the scan's sender has begun another scan since.
bool Roster::has_moved_on(const Scan& scan) const {
  for (auto newer = scans_.begin(); &*newer != &scan; ++newer) {
    if (std::ranges::find_first_of(newer->connections, scan.connections) != newer->connections.end()) return true;
  }
  return false;
}

bool Roster::could_be_meant(const Scan& scan, const FrameMessage& frame) const {
  if (scan.state() == ScanState::announced) return scan.plan.start && !scan.is_superseded;
  const bool has_said_it_is_over = !scan.is_open() && scan.revision.ending == Ending::end_message;
  return !has_said_it_is_over && !has_moved_on(scan) && scan.views.match(frame) == HeldViews::Match::missing;
}

void Roster::supersede_abandoned_before(const Scan& finished) {
  bool is_older = false;
  for (Scan& scan : scans_) {
    if (is_older && scan.name == finished.name && scan.state() == ScanState::announced && scan.is_abandoned())
      scan.supersede();
    is_older = is_older || &scan == &finished;
  }
}

void Roster::remove(const Scan& scan) {
  scans_.remove_if([&](const Scan& each) { return &each == &scan; });
}

void Roster::close_old_scans(const std::function<void(const Scan&)>& on_closed) {
  for (Scan& scan : scans_) {
    if (scan.state() != ScanState::finished) continue;
    const auto has_ended_since = [&](const Scan& other) {
      return !other.draft && other.last_activity > scan.last_activity;
    };
    const bool takes_no_more = scan.revision.ending == Ending::abort || scan.has_every_view();
    const bool has_only_paused =
        scan.revision.ending == Ending::idle_timeout && !scan.is_abandoned() && !has_moved_on(scan);
    if (!takes_no_more && (has_only_paused || std::ranges::count_if(scans_, has_ended_since) < kScansRevisable))
      continue;
    scan.move_to(ScanState::closed);
    if (!takes_no_more) on_closed(scan);
  }
  int closed = 0;
  scans_.remove_if([&](const Scan& scan) { return scan.state() == ScanState::closed && ++closed > kScansRemembered; });
}

void Roster::forget_old_announcements() {
  int announced = 0;
  scans_.remove_if([&](const Scan& scan) {
    if (scan.state() != ScanState::announced) return false;
    if (++announced > kAnnouncementsJournalled) scan.draft.value().journal->discard();
    return announced > kAnnouncementsRemembered;
  });
}

}  // namespace conestream
