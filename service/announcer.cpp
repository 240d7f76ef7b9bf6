#include "service/announcer.hpp"

#include <algorithm>
#include <utility>

#include "core/error.hpp"

namespace conestream {
namespace {

constexpr int kMostOpenScans = 4;  // Each keeps its frames in memory.

}  // namespace

Scan& Announcer::announce(const std::string& name, const Origin& origin) {
  Scan& scan = roster_.add_newest(Scan(name));
  scan.hear_from(origin);
  scan.draft = Draft{std::make_shared<ScanJournal>()};
  roster_.forget_old_announcements();
  return scan;
}

Scan& Announcer::announce(const StartMessage& start, const Origin& origin) {
  Scan& scan = announce(start.scan, origin);
  scan.plan.start = start;
  open_draft(scan);
  return scan;
}

void Announcer::check_room() const {
  const auto goes_on = [](const Scan& scan) { return scan.is_under_way() && !scan.draft.value().ending; };
  if (std::ranges::count_if(roster_, goes_on) >= kMostOpenScans) {
    throw InputError("{} scans of other senders are open, which is the most; send this one later", kMostOpenScans);
  }
  if (const std::string cause = archive_.why_no_memory(); !cause.empty()) throw InputError("{}", cause);
}

void Announcer::open_draft(Scan& scan, std::shared_ptr<ScanJournal> continued) {
  if (!scan.draft) scan.draft = Draft{.since = scan.views.now()};
  std::shared_ptr<ScanJournal>& journal = scan.draft->journal;
  if (continued) {
    journal = std::move(continued);
  } else if (!journal || !journal->writes()) {
    journal = archive_.new_journal();
    journal->inherit(scan.views.frames(), scan.revision.holding);
  }
  scan.journal_plan();
  monitor_.set_holding({scan.key, scan.revision.number + 1}, scan.name, journal->holding());
}

void Announcer::withdraw(Scan& scan, Ending ending, const std::string& failure) {
  if (failure.empty()) {
    scan.draft.value().journal->discard();
    monitor_.drop_holding({scan.key, 1});
  } else {
    open_draft(scan);
    const Protocol* protocol = scan.plan.start ? protocols_.named_by(*scan.plan.start) : nullptr;
    const bool is_latest = std::ranges::none_of(roster_, &Scan::is_under_way);
    publisher_.publish_nothing(scan, {failure, protocol, protocols_.backend()}, ending, is_latest);
  }
  roster_.remove(scan);
}

void Announcer::give_up_rejected(const Origin& origin) {
  give_up_rejected_if(Ending::next_scan, [&](const Scan& scan) { return scan.has_heard_from(origin); });
}

void Announcer::shut_down() {
  give_up_rejected_if(Ending::shutdown, [](const Scan&) { return true; });
  for (const Scan& scan : roster_) {
    if (scan.draft) scan.draft->journal->flush();
  }
}

void Announcer::give_up_rejected_if(Ending ending, const std::function<bool(const Scan&)>& is_meant) {
  for (auto next = roster_.begin(); next != roster_.end();) {
    Scan& scan = *next++;
    if (scan.state() == ScanState::announced && !scan.first_rejection.empty() && is_meant(scan)) {
      withdraw(scan, ending, nothing_arrived(scan));
    }
  }
}

std::string nothing_arrived(const Scan& scan) {
  return "no usable projection arrived" + (scan.first_rejection.empty() ? "" : "; rejected " + scan.first_rejection);
}

}  // namespace conestream
