#include "transport/api/documents.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <nlohmann/json.hpp>

#include "core/support/version.hpp"
#include "service/archive/scan_folders.hpp"
#include "service/monitor/upright.hpp"
#include "transport/api/exchange.hpp"
#include "transport/api/hospital_api.hpp"
#include "transport/api/scan_results.hpp"

namespace conestream {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kReportsSearched = 100;

/// `scan` is a report or a live scan.
Json describe_volume(const Grid& grid, const Json& scan) {
  const WorldAxes axes(grid);
  Json json;
  json["size"] = axes.size();
  json["voxel_mm"] = axes.voxel_mm();
  json["first_mm"] = axes.first_mm();
  for (const char* key : {"unit", "patient_position"}) json[key] = scan.value(key, Json());
  return json;
}

Json describe_live(const LiveScan& live) {
  Json json;
  json["number"] = live.number;
  json["scan"] = live.name;
  json["protocol"] = or_null(live.protocol);
  json["views_planned"] = live.views_planned;
  json["views_received"] = live.views_received;
  json["views_done"] = live.views_done();
  json["views_skipped"] = live.views_skipped;
  json["frames_per_s"] = std::round(live.frames_per_s * 10) / 10;
  json["obstacle"] = or_null(live.obstacle);
  add_patient(json, live.patient);
  json["unit"] = unit_name(live.water_per_mm.has_value());
  json["volume"] = describe_volume(live.grid, json);
  return json;
}

/// The folder of the newest scan with this token, or an empty text.
std::string search_reports(const ScanLibrary& library, const std::string& token) {
  for (const Json& report : library.reports(kReportsSearched)) {
    if (report.value("token", Json()) == token) return report.at("id");
  }
  return "";
}

/// All are null while the scan is open, or has not had its turn at the disk.
struct Outcome {
  Json report, write_error, unwritten;
};

/// Another program may move a finished folder away, and a later scan may then take its name.
Outcome outcome_of(const ScanLibrary& library, const ScanMonitor& monitor, const ServiceState& state,
                   const std::string& id, const std::string& token) {
  if (id.empty()) return {};
  if (const UnwrittenScan* unwritten = state.unwritten_scan(id); unwritten && unwritten->scan->report.token == token) {
    return {.unwritten = or_null(unwritten->fault)};
  }
  const std::string folder = std::filesystem::absolute(library.folder({id})).lexically_normal();
  Json report = read_report(folder);
  if (report.is_null() || report["token"] != token) {
    const auto remembered = monitor.written(id, token);
    if (!remembered) return {.write_error = fmt::format("it is no longer in {}", folder)};
    report = *remembered;
    report["files"] = Json::array();
  }
  report["folder"] = folder;
  return {.report = std::move(report)};
}

}  // namespace

Json json_of(Vec3 point) { return std::array{point.x, point.y, point.z}; }

std::string json_text(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

ApiReply error_reply(int status, std::string_view cause) {
  return {status, ApiReply::kJson, json_text({{"error", cause}})};
}

std::string state_document(const ServiceFacts& facts, const ServiceState& state) {
  Json json;
  json["version"] = version();
  json["backend"] = name_of(facts.backend);
  json["device"] = facts.device;
  json["endpoint"] = facts.endpoint;
  json["dialect"] = facts.dialect;
  json["protocols"] = facts.protocols;
  json["started_at"] = facts.started_at;
  json["live"] = state.live ? describe_live(*state.live) : Json();
  json["waiting"] = state.waiting;
  const Json report = state.latest ? Json(*state.latest) : Json();
  json["latest"] = report;
  if (state.latest) json["latest"].update(results_of_latest(report, state));
  json["latest_volume"] = state.latest && state.latest->result.resident.data
                              ? describe_volume(state.latest->result.resident.grid, report)
                              : Json();
  json["refinements"] = refinement_summary(state.refinement);
  json["projections"] = state.projections;
  json["rejected_messages"] = state.rejected_messages;
  json["fresh_rejection"] = or_null(state.fresh_rejection);
  json["scans_written"] = state.scans_written;
  json["write_error"] = or_null(state.write_error());
  json["unwritten"] = Json::array();
  for (const auto& [scan, fault] : state.unwritten) {
    if (!fault.empty()) json["unwritten"].push_back({{"id", scan->report.id}, {"cause", fault}});
  }
  json["alerts"] = state.alerts;
  json["archive"] = archive_summary(state);
  json["scans_freed"] = state.scans_freed;
  json["disk_rule_fault"] = or_null(state.disk_rule_fault);
  return json_text(json);
}

std::string scan_document(ScanLibrary& library, const ScanMonitor& monitor, const ResultName& name) {
  const Json report = library.report(name);
  const Volume volume = library.volume(name);
  Json json;
  json["report"] = report;
  json["volume"] = volume.data ? describe_volume(volume.grid, report) : Json();
  json["files"] = library.files(name);
  json.update(results_of(name.is_refined ? library.report({name.id}) : report, library, monitor));
  return json_text(json);
}

std::string list_document(const ScanLibrary& library, const ScanMonitor& monitor, int limit) {
  Json reports = library.reports(limit);
  for (Json& report : reports) report.update(results_of(report, library, monitor));
  return json_text(reports);
}

std::string health_document(const ServiceState& state) {
  Json json{{"status", "ok"}};
  if (state.refinement.awaited > 0) json["refinements"] = refinement_summary(state.refinement);
  return json_text(json);
}

std::string readiness_document(const Readiness& readiness) {
  return json_text(
      {{"ready", readiness.ready()}, {"protocol", readiness.protocol}, {"obstacles", readiness.obstacles}});
}

std::string holding_document(const ScanLibrary& library, const ScanHolding& holding) {
  Json json;
  json["scan"] = holding.name;
  json["token"] = or_null(holding.token);
  json["has_start"] = holding.has_start;
  json["received"] = holding.received;
  json["journalled"] = holding.journalled;
  json["written"] = !holding.id.empty() && std::ranges::count(library.files({holding.id}), kReportFile) > 0;
  try {
    json["report"] = holding.id.empty() ? Json() : library.report({holding.id});
  } catch (const NotFound&) {
    json["report"] = nullptr;  // It waits for the disk, behind a newer scan.
  }
  return json_text(json);
}

std::string delivery_document(const ServiceFacts& facts, const Receipts& receipts, const ScanMonitor& monitor,
                              const ScanLibrary& library, const std::string& token, bool search) {
  // In this order, so that all else is at least as new as the receipt, the state as the id, and the report as the
  // state.
  const Receipt receipt = receipts.of(token);
  const std::optional<ScanHolding> found = monitor.holding_with_token(token);
  const ScanHolding held = found.value_or(ScanHolding{});
  const std::string id = !found && search ? search_reports(library, token) : held.id;
  const ServiceState state = monitor.state();
  const Outcome outcome = outcome_of(library, monitor, state, id, token);
  std::vector<int> unsafe;
  if (state.is_journalling) std::ranges::set_difference(held.received, held.journalled, std::back_inserter(unsafe));
  Json json;
  json["dialect"] = facts.dialect;
  json["receipt"] = receipt.highest;
  json["refused"] = receipt.refused;
  json["refusal"] = or_null(receipt.refusal);
  json["known"] = found || !id.empty();
  json["resumable"] = found && held.is_resumable;
  json["received"] = held.received;
  json["unsafe"] = unsafe;
  json["report"] = outcome.report;
  json["write_error"] = outcome.write_error;
  json["unwritten"] = outcome.unwritten;
  return json_text(json);
}

std::string region_document(const GrownRegion& grown) {
  const Region& region = grown.region;
  Json json;
  json["id"] = grown.number;
  json["scan"] = grown.source.id;
  json["result"] = grown.source.label();
  json["lower"] = region.range.lower;
  json["upper"] = region.range.upper;
  json["voxels"] = region.voxel_count;
  json["millilitres"] = region.millilitres;
  json["mean"] = region.mean;
  json["deviation"] = region.deviation;
  json["bounds"] = std::array{region.bounds.first, region.bounds.last};
  json["centroid_mm"] = json_of(region.centroid_mm);
  json["touches_edge"] = region.touches_edge;
  json["touches_box"] = region.touches_box;
  return json_text(json);
}

}  // namespace conestream
