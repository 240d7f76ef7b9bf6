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

Scan& Announcer::announce(const StartMessage& start, const Origin& origin, const std::string& key) {
  Scan& scan = announce(start.scan, origin);
  scan.plan.start = start;
  scan.key = scan.calibration_key = key;
  if (Protocol* protocol = protocols_.named_by(start)) scan.own_sets = protocol->flat_fields().count_sets_of(key);
  open_draft(scan);
  return scan;
}

void Announcer::supersede(const std::string& name, const Origin& origin) {
  for (auto next = roster_.begin(); next != roster_.end();) {
    Scan& scan = *next++;
    if (scan.name != name || scan.state() != ScanState::announced || !scan.has_heard_from(origin)) continue;
    if (scan.token.empty() || scan.token == origin.token) {
      withdraw(scan, Ending::next_scan);
    } else {
      scan.supersede();
    }
  }
}

void Announcer::admit(Scan& scan, int view) const {
  if (!scan.refusal || scan.refusal->first_view == view) {
    const auto goes_on = [](const Scan& other) { return other.is_under_way() && !other.draft.value().ending; };
    const std::string cause =
        std::ranges::count_if(roster_, goes_on) >= kMostOpenScans
            ? fmt::format("{} scans of other senders are open, which is the most; send this one later", kMostOpenScans)
            : archive_.why_no_memory();
    scan.refusal = cause.empty() ? std::nullopt : std::optional(Refusal{cause, view});
  }
  if (scan.refusal) throw InputError("{}", scan.refusal->cause);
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
      const StartMessage start = scan.plan.start.value();
      const Origin origin{scan.token, scan.connections.back()};
      withdraw(scan, ending, nothing_arrived(scan));
      if (ending != Ending::shutdown) announce(start, origin);
    }
  }
}

std::string nothing_arrived(const Scan& scan) {
  return "no usable projection arrived" + (scan.first_rejection.empty() ? "" : "; rejected " + scan.first_rejection);
}

}  // namespace conestream
