#include "transport/api/metrics.hpp"

#include <fmt/format.h>

#include "core/support/version.hpp"
#include "service/store/store_status.hpp"

namespace conestream {

std::string metrics_document(BackendKind backend, const ServiceState& state) {
  std::string text;
  const auto declare = [&](std::string_view name, std::string_view help) {
    const char* type = name.ends_with("_total") ? "counter" : "gauge";
    text += fmt::format("# HELP conestream_{0} {1}\n# TYPE conestream_{0} {2}\n", name, help, type);
  };
  const auto add = [&](std::string_view name, std::string_view help, auto value, std::string_view labels = "") {
    declare(name, help);
    text += fmt::format("conestream_{}{} {}\n", name, labels, value);
  };
  add("info", "The version and the back end.", 1,
      fmt::format(R"({{version="{}",backend="{}"}})", version(), name_of(backend)));
  add("projections_total", "Projections taken into scans.", state.projections);
  add("repeated_messages_total", "Identical repeats.", state.repeated_messages);
  add("rejected_messages_total", "Messages rejected.", state.rejected_messages);
  const auto add_by_status = [&](std::string_view name, std::string_view help, const auto& counts) {
    declare(name, help);
    for (const ScanStatus status : {ScanStatus::complete, ScanStatus::degraded, ScanStatus::failed}) {
      text +=
          fmt::format("conestream_{}{{status=\"{}\"}} {}\n", name, name_of(status), counts[static_cast<int>(status)]);
    }
  };
  add_by_status("scans_total", "Scans finished.", state.scans);
  const RefinementState& refinement = state.refinement;
  add_by_status("refinements_total", "Refinements ended.", refinement.ended);
  add("refinements_waiting", "Scans whose refinement has not begun.", refinement.waiting());
  add("refining", "1 while a refinement is at work.", refinement.running && !refinement.running->is_paused ? 1 : 0);
  add("refinement_progress_ratio", "How far the refinement under way is.",
      refinement.running ? refinement.running->share : 0);
  add("scans_written_total", "Scans written in full.", state.scans_written);
  add("write_failures_total", "Scans with a file that could not be written.", state.write_failures);
  add("unwritten_scans", "Scans that are only in memory so far.", state.unwritten.size());
  if (const auto& store = state.store) {
    declare("archive_owed_series", "Series that the archive does not have yet.");
    for (const StoreState each : {StoreState::pending, StoreState::refused, StoreState::held}) {
      text += fmt::format("conestream_archive_owed_series{{state=\"{}\"}} {}\n", name_of(each), store->count(each));
    }
    add("archive_stored_series_total", "Series that the archive has confirmed.", store->stored);
    add("archive_failed_attempts_total", "Attempts that did not store their series.", store->failed_attempts);
    add("archive_unreachable", "1 while series wait for an archive that cannot be reached.",
        store->fault.empty() ? 0 : 1);
  }
  add("worklist_queries_total", "Queries to the worklist that have ended.", state.worklist_queries);
  add("worklist_failures_total", "Those of them that got no answer.", state.worklist_failures);
  add("scans_freed_total", "Scans that the disk rule has deleted.", state.scans_freed);
  add("disk_rule_stuck", "1 while the disk rule cannot keep its limits.", state.disk_rule_fault.empty() ? 0 : 1);
  add("scanning", "1 while a scan is open.", state.live ? 1 : 0);
  add("frames_per_second", "The open scan's frame rate.", state.live ? state.live->frames_per_s : 0);
  if (state.latest && state.latest->report.last_frame_ms) {
    add("last_frame_seconds", "From the latest scan's last frame to its volume.",
        *state.latest->report.last_frame_ms / 1000);
  }
  return text;
}

}  // namespace conestream
