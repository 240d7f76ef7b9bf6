#include "service/scans/roster.hpp"

#include <algorithm>

namespace conestream {
namespace {

constexpr int kScansRevisable = 2;  // Only these keep their frames.
constexpr int kScansRemembered = 64;
constexpr int kAnnouncementsRemembered = 256;
// An open journal takes two threads. An older announcement gets a new journal if its projections do come.
constexpr int kAnnouncementsJournalled = 8;

bool could_take(const Scan& scan, const FrameMessage& frame) {
  if (scan.state() == ScanState::announced) return scan.plan.start.has_value();
  return scan.state() != ScanState::closed && scan.views.match(frame) == HeldViews::Match::missing;
}

}  // namespace

Scan* Roster::owner_of(const Message& message, const Origin& origin) {
  const std::string& name = scan_name_of(message);
  for (Scan& scan : scans_) {
    if (scan.name != name) continue;
    if (!origin.token.empty() && scan.token == origin.token) return &scan;
    // Some senders put their token in the start message alone, and that may come after the first frames.
    const bool may_learn_token = scan.token.empty() && scan.revision.number == 0;
    if ((origin.token.empty() || may_learn_token) && scan.has_heard_from(origin)) return &scan;
  }
  return origin.token.empty() ? scan_to_take_over(name, std::get_if<FrameMessage>(&message), origin) : nullptr;
}

Scan* Roster::scan_to_take_over(const std::string& name, const FrameMessage* frame, const Origin& origin) {
  const auto newest = std::ranges::find(scans_, name, &Scan::name);
  if (newest == scans_.end()) return nullptr;
  // A sender that has ended its scan often keeps the connection, and nothing more can be added to a closed scan.
  if (!newest->is_abandoned() && newest->state() != ScanState::closed) return nullptr;
  if (!origin.connection || !frame || frame->kind != FrameKind::projection) return &*newest;
  const auto could_be_meant = [&](const Scan& older) { return older.name == name && could_take(older, *frame); };
  return std::any_of(std::next(newest), scans_.end(), could_be_meant) ? nullptr : &*newest;
}

const Scan* Roster::announced_by_another(const std::string& name, const Origin& origin) const {
  const auto found = std::ranges::find_if(scans_, [&](const Scan& scan) {
    return scan.name == name && scan.plan.start && scan.draft && !scan.has_heard_from(origin);
  });
  return found == scans_.end() ? nullptr : &*found;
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
    if (!takes_no_more && std::ranges::count_if(scans_, has_ended_since) < kScansRevisable) continue;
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
