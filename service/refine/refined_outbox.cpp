#include "service/refine/refined_outbox.hpp"

#include <utility>

#include "core/log.hpp"
#include "service/archive/refinement_mark.hpp"
#include "service/archive/result_files.hpp"
#include "service/refine/refined_writer.hpp"

namespace conestream {
namespace {

constexpr std::chrono::milliseconds kPatience{500};

void log_result(const RefinedScan& scan) {
  const Findings& findings = scan.result.findings;
  if (findings.status() == ScanStatus::failed) {
    return logging::warning("scan '{}' keeps its quick volume, and is not refined: {}", scan.id(), findings.failure());
  }
  logging::info("scan '{}' was refined {}", scan.id(), summary_of(scan.facts));
  findings.log(fmt::format("scan '{}', refined: ", scan.id()));
}

}  // namespace

void RefinedOutbox::publish(RefinedScan scan) {
  auto shown = std::make_shared<const RefinedScan>(scan);
  scan.result.resident = {};  // A slow disk must not tie up the GPU's memory.
  const auto held = entries_.emplace_back(std::make_shared<const RefinedScan>(std::move(scan))).scan;
  monitor_.update([&](ServiceState& state) {
    RefinementState& refinement = state.refinement;
    refinement.running.reset();
    refinement.unwritten.push_back(held);
    ++refinement.ended[static_cast<int>(held->result.status())];
    if (state.latest && state.latest->report.id == held->id()) refinement.of_latest.swap(shown);
  });
  log_result(*held);
}

void RefinedOutbox::write_due() {
  for (auto entry = entries_.begin(); entry != entries_.end();) {
    const std::string id = entry->scan->id();
    if (Clock::now() < entry->due || monitor_.state().unwritten_scan(id)) {
      ++entry;
      continue;
    }
    const bool is_done = attempt(*entry);
    entry = is_done ? entries_.erase(entry) : std::next(entry);
    show_unwritten();
    if (is_done) monitor_.set_awaits_refinement(id, false);
  }
}

void RefinedOutbox::close() {
  // A refined result can only be written after its quick one.
  for (ServiceState state = monitor_.state(); !entries_.empty() && state.has_untried_writes();) {
    state = monitor_.wait_for_change(state.sequence, kPatience);
  }
  for (Entry& entry : entries_) entry.due = {};
  write_due();
  for (const Entry& entry : entries_) {
    logging::error("stopping with the refined result of scan '{}' unwritten", entry.scan->id());
  }
}

bool RefinedOutbox::attempt(Entry& entry) {
  const RefinedScan& scan = *entry.scan;
  const std::filesystem::path folder = archive_.root() / scan.id();
  if (RefinementMark(folder).key() != scan.result.scan.key) {
    logging::warning("the refined result of scan '{}' is not written, because {} was moved away", scan.id(),
                     folder.string());
    return true;
  }
  const Clock::time_point began = Clock::now();
  try {
    write_refined_folder(folder, scan, archive_.writes_dicom(), archive_.store());
    logging::info("wrote {}", (folder / kRefinedFolder).string());
    return true;
  } catch (const std::exception& error) {
    const std::string fault = fmt::format(
        "the refined result of scan '{}' is only in memory, and is being tried again: {}", scan.id(), error.what());
    if (std::exchange(entry.fault, fault).empty()) logging::error("{}", fault);
    entry.due = time_to_retry(began);
    return false;
  }
}

void RefinedOutbox::show_unwritten() {
  std::vector<std::shared_ptr<const RefinedScan>> unwritten;
  std::string fault;
  for (const Entry& entry : entries_) {
    unwritten.push_back(entry.scan);
    if (fault.empty()) fault = entry.fault;
  }
  monitor_.update([&](ServiceState& state) {
    state.refinement.unwritten.swap(unwritten);
    state.refinement.write_error = fault;
  });
}

}  // namespace conestream
