#include "pipeline/service/scan_report.hpp"

#include <fmt/chrono.h>

#include <chrono>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/version.hpp"

namespace conestream {
namespace {

using Json = nlohmann::ordered_json;

std::string_view ending_name(Ending ending) {
  constexpr std::string_view names[] = {"all_views", "end_message", "next_scan",  "idle_timeout",
                                        "abort",     "shutdown",    "late_frames"};
  return names[static_cast<int>(ending)];
}

Json rounded(std::optional<double> number) { return number ? Json(std::round(*number * 100) / 100) : Json(); }

}  // namespace

std::string_view status_name(ScanStatus status) {
  constexpr std::string_view names[] = {"complete", "degraded", "failed"};
  return names[static_cast<int>(status)];
}

std::string_view unit_name(bool hounsfield) { return hounsfield ? "HU" : "1/mm"; }

std::string utc_now() {
  using namespace std::chrono;
  const auto now = duration_cast<milliseconds>(system_clock::now().time_since_epoch()).count();
  return fmt::format("{:%FT%T}.{:03}Z", fmt::gmtime(static_cast<std::time_t>(now / 1000)), now % 1000);
}

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

void add_patient(Json& json, const ScanPatient& patient) {
  json["patient_position"] = patient.position ? Json(name_of(*patient.position)) : Json();
  json["patient"] = Json::object();
  for (const PatientField& field : kPatientFields) {
    if (const std::string& value = patient.record.*field.value; !value.empty())
      json["patient"][std::string(field.key)] = value;
  }
  json["warnings"] = patient.warnings;
}

void to_json(Json& json, const ScanReport& report) {
  json["scan"] = report.scan;
  json["id"] = report.id;
  json["revision"] = report.revision;
  json["revises"] = or_null(report.revises);
  json["protocol"] = or_null(report.protocol);
  json["status"] = status_name(report.status);
  json["failure"] = or_null(report.failure);
  json["ended_by"] = ending_name(report.ended_by);
  json["views_planned"] = report.views_planned;
  json["views_used"] = report.views_used;
  json["missing_views"] = report.missing_views;
  json["frames_per_s"] = rounded(report.frames_per_s);
  json["clamped_pixels"] = report.clamped_pixels;
  json["repeated_messages"] = report.messages.repeated;
  json["rejected_messages"] = report.messages.rejected;
  json["rejections"] = report.messages.rejections;
  add_patient(json, report.patient);
  json["unit"] = unit_name(report.hounsfield);
  json["backend"] = name_of(report.backend);
  json["version"] = version();
  json["finished_at"] = report.finished_at;
  json["last_frame_ms"] = rounded(report.last_frame_ms);
  json["last_frame_host_ms"] = rounded(report.last_frame_host_ms);
  json["last_frame_file_ms"] = rounded(report.last_frame_file_ms);
  json["files"] = report.files;
  json["write_errors"] = report.write_errors;
}

std::string to_json_text(const ScanReport& report) {
  // The cause of a rejection may quote bytes that are not UTF-8.
  return Json(report).dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace conestream
