// The part of ScanService that takes up what an earlier process left in the output folder.

#include <algorithm>
#include <nlohmann/json.hpp>
#include <tuple>
#include <utility>

#include "config/limits.hpp"
#include "core/error.hpp"
#include "core/log.hpp"
#include "service/archive/scan_name.hpp"
#include "service/scan_service.hpp"

namespace conestream {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

ReadingPlan plan_of(const Journal& journal, Protocols& protocols) {
  const ScanNote& note = journal.note;
  if (!journal.setup) throw InputError("its configuration is damaged");
  if (!note.doubt.empty()) {  // The service may have been restarted to load the protocol that was lacking.
    const ProtocolChoice choice = protocols.choose(note.start, journal.frames.front());
    return {note.start, choice, choice.protocol->flat_field()};
  }
  Protocol& protocol = protocols.matching(*journal.setup);
  auto flat_field =
      journal.flat_field ? std::make_shared<FlatField>(*journal.flat_field) : protocol.configured_flat_field();
  return {note.start, {&protocol}, std::move(flat_field), note.awaits_flat_field};
}

ScanRecord record_of(const Journal& journal, Protocols& protocols) {
  check_scan_name(journal.note.scan);
  if (journal.frames.empty()) throw InputError("it has no frames");
  return {.name = journal.note.scan,
          .plan = plan_of(journal, protocols),
          .started_at = journal.note.started_at,
          .revision = journal.note.revision - 1,
          .id = journal.note.revises};
}

void hold(ScanRecord& record, const std::vector<FrameMessage>& frames) {
  for (const FrameMessage& message : frames) {
    record.plan.protocol().check_place(message);
    record.views.add(message);
  }
}

/// A journal that a full disk cut short keeps the name of an unfinished one.
Journal journal_in(const fs::path& folder) {
  const bool is_whole = fs::exists(folder / ScanJournal::kFile);
  return read_journal(folder / (is_whole ? ScanJournal::kFile : ScanJournal::kUnfinishedFile));
}

struct Remains {
  fs::path folder;
  Journal journal;

  /// A start that waits for its projections is newer than any scan that has some.
  auto age() const { return std::tuple(journal.frames.empty(), journal.note.started_at, journal.note.revision); }
};

void log_failure(const fs::path& folder, const std::exception& error) {
  logging::error("cannot take up the scan in {}, which stays there: {}", folder.string(), error.what());
}

std::vector<Remains> remains_oldest_first(const fs::path& root) {
  std::vector<Remains> all;
  for (const fs::path& folder : reopen_unfinished_folders(root)) {
    try {
      const fs::path path = folder / ScanJournal::kUnfinishedFile;
      all.push_back({folder, fs::file_size(path) > journal::kAlignment ? read_journal(path) : Journal{}});
    } catch (const std::exception& error) {
      log_failure(folder, error);
    }
  }
  std::ranges::sort(all, {}, &Remains::age);
  return all;
}

std::vector<int> discarded_views(const Json& report) {
  std::vector<int> views;
  for (const Json& each : report.value("discarded_views", Json::array())) views.push_back(each.at("view"));
  return views;
}

ScanHolding holding_of(const Json& report) {
  const auto missing = report.at("missing_views").get<std::vector<int>>();
  ScanHolding holding{.name = report.at("scan"), .id = report.at("id"), .received = discarded_views(report)};
  const int planned = std::min(report.at("views_planned").get<int>(), limits::kMaxViews);
  for (int view = 0; view < planned; ++view) {
    if (!std::ranges::binary_search(missing, view)) holding.received.push_back(view);
  }
  std::ranges::sort(holding.received);
  holding.has_start = report.at("token").is_string();
  if (holding.has_start) holding.token = report.at("token");
  if (std::ranges::count(report.at("files"), ScanJournal::kFile) > 0) holding.journalled = holding.received;
  return holding;
}

}  // namespace

void ScanService::recover() {
  if (!calibrations_) return;
  for (Protocol& protocol : protocols_.loaded()) calibrations_->restore(protocol);
  list_recallable_scans();
  for (const auto& [folder, journal] : remains_oldest_first(archive_.root())) {
    try {
      resume(folder, journal);
    } catch (const std::exception& error) {
      log_failure(folder, error);
    }
  }
  if (!open_ && !announced_ && !finished_.empty() && finished_.front().draft) reopen_newest(), show_open_scan();
  health_.check_readiness();
  last_activity_ = Clock::now();
}

void ScanService::list_recallable_scans() {
  for (const fs::path& folder : finished_folders_newest_first(archive_.root())) {
    if (recallable_.size() == kScansRevisable) return;
    try {
      const ScanHolding holding = holding_of(read_report(folder));
      if (!recallable_.emplace(holding.name, folder).second) continue;
      monitor_.set_holding(holding.name, [held = holding] { return held; });
    } catch (const Json::exception&) {
      logging::warning("{} is not one of this service's reports", (folder / kReportFile).string());
    }
  }
}

void ScanService::recall(const std::string& name) {
  const auto entry = recallable_.extract(name);
  if (!entry || find_finished(name) != finished_.end() || finished_.size() >= kScansRevisable) return;
  try {
    const Journal journal = journal_in(entry.mapped());
    ScanRecord record = record_of(journal, protocols_);
    hold(record, journal.frames);
    for (const int view : discarded_views(read_report(entry.mapped()))) {
      if (record.views.has(view)) record.views.discard(view);
    }
    ++record.revision;
    record.id = entry.mapped().filename();
    record.aborted = journal.ended_by == ending_name(Ending::abort);
    finished_.push_back(std::move(record));
  } catch (const std::exception& error) {
    logging::warning("frames cannot be added to scan '{}': {}", name, error.what());
  }
}

/// The frames of the revision before, which a revision's journal gets only at its end.
std::vector<FrameMessage> ScanService::frames_before(const Journal& journal) {
  const ScanNote& note = journal.note;
  if (note.revises.empty() || !journal.ended_by.empty()) return {};
  if (const auto earlier = find_finished(note.scan); earlier != finished_.end()) return earlier->views.frames();
  try {
    if (!is_scan_id(note.revises)) throw InputError("that is no scan's folder");
    Journal before = journal_in(archive_.root() / note.revises);
    if (before.note.scan != note.scan || before.note.started_at != note.started_at) throw InputError("it was replaced");
    return std::move(before.frames);
  } catch (const InputError& error) {
    logging::error("scan '{}' lacks the frames of '{}': {}", note.scan, note.revises, error.what());
    return {};
  }
}

void ScanService::resume(const fs::path& folder, const Journal& journal) {
  const auto continued = std::make_shared<ScanJournal>(folder, journal);
  if (journal.frames.empty()) {
    if (!journal.note.start || journal.note.revision > 1) return continued->discard();
    check_scan_name(journal.note.scan);
    if (is_open(journal.note.scan)) finish(Ending::next_scan);
    return announce(*journal.note.start, continued);
  }
  ScanRecord record = record_of(journal, protocols_);
  hold(record, frames_before(journal));
  continued->inherit(record.views.frames());
  record.draft = Draft{continued, record.views.now()};
  hold(record, journal.frames);
  std::string& how = record.draft->recovery.emplace_back(
      fmt::format("taken up from its journal after a restart, with {} views", record.views.count()));
  if (journal.damaged_records > 0) how += fmt::format(" and without {} damaged record(s)", journal.damaged_records);
  logging::info("scan '{}' is {}", record.name, how);
  show_draft(record);

  if (record.revision > 0 && journal.ended_by.empty()) {  // Late frames wait for the open scan, as they did before.
    std::erase_if(finished_, [&](const ScanRecord& each) { return each.name == record.name && !each.draft; });
    return finished_.push_front(std::move(record));
  }
  finish(Ending::next_scan);
  open_.emplace(std::move(record));
  if (!journal.ended_by.empty()) return finish(ending_named(journal.ended_by));
  show_open_scan();
}

}  // namespace conestream
