#include "service/store/late_export.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/error.hpp"
#include "io/dicom/dicom_export.hpp"
#include "io/volumes/volume_file.hpp"
#include "pipeline/finished/refined_result.hpp"
#include "service/archive/result_files.hpp"
#include "service/archive/scan_folders.hpp"
#include "service/archive/scan_report.hpp"
#include "service/archive/study_book.hpp"

namespace conestream {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

ScanIdentity identity_in(const Json& report) {
  ScanIdentity scan{.name = report.at("id"), .started_at = time_of(report.at("started_at"))};
  // Both results must get the same study and frame of reference, also in two runs, and a report has no key.
  scan.key =
      fmt::format("{} {} {}", report.at("scan").dump(), report.at("started_at").dump(), report.at("token").dump());
  if (const Json& position = report.at("patient_position"); position.is_string()) {
    scan.patient.position = parse_patient_position(position.get<std::string>());
  }
  for (const PatientField& field : kPatientFields) {
    scan.patient.record.*field.value = report.at("patient").value(field.key, "");
  }
  scan.patient.record = checked(scan.patient.record);
  return scan;
}

/// Reports of release 0.1 have none of this.
Technique technique_in(const Json& own, const Json& quick) {
  const auto at = [](const Json& report, const std::string& path) {
    return report.value(Json::json_pointer(path), Json());
  };
  const auto text = [](const Json& value) { return value.is_string() ? value.get<std::string>() : ""; };
  const auto number = [](const Json& value) {
    return value.is_number() ? std::optional(value.get<double>()) : std::nullopt;
  };
  const auto stated = [&](const std::string& key) { return text(at(quick, "/settings/equipment/" + key)); };
  return {{stated("manufacturer"), stated("model"), stated("serial_number"), stated("station"), stated("institution"),
           text(at(own, "/technique/kernel")), number(at(own, "/technique/kv"))},
          text(at(quick, "/protocol")),
          number(at(own, "/technique/slice_thickness_mm"))};
}

/// Without its volume.
ScanResult result_in(const fs::path& folder) {
  const Json own = read_report(folder);
  const bool is_refined = own.value("result", "") == ScanResult::kRefined;
  const Json quick = is_refined ? read_report(folder.parent_path()) : own;
  ScanResult result{.scan = identity_in(quick), .number = quick.at("revision")};
  if (is_refined) result = refined_counterpart(result);
  result.technique = technique_in(own, quick);
  result.hounsfield = own.at("unit") == unit_name(true);
  if (own.at("status") != name_of(ScanStatus::complete)) {
    const bool is_degraded = own.at("status") == name_of(ScanStatus::degraded);
    result.findings.add(is_degraded ? Severity::degraded : Severity::failed, "reported", "its report says why");
  }
  return result;
}

/// Only the owner of the output folder uses the book of studies, since the service might not be able to read what
/// another user wrote there. A scan that could share its study with no other does not need the book.
void join_study_if_owner(const fs::path& folder, ScanResult& result) {
  const PatientRecord& record = result.scan.patient.record;
  if (record.study_uid.empty() && (record.patient_id.empty() || record.accession_number.empty())) return;
  const fs::path root = (result.label == ScanResult::kRefined ? folder.parent_path() : folder).parent_path();
  struct stat status{};
  if (stat(root.c_str(), &status) == 0 && status.st_uid == geteuid()) return place_in_study(root, result);
  result.findings.add(Severity::warning, kStudyUnchecked,
                      "its series was not made by the output folder's owner, who alone can check that its order and "
                      "study are not another patient's");
}

/// It is the report that holds a series back, so this must come before the series exists.
void report_doubts_of_study(const fs::path& folder, const ScanResult& result) {
  for (const Finding& finding : result.findings.all()) {
    if (finding.code != kStudyKeptApart && finding.code != kStudyUnchecked) continue;
    const Json entry{{"severity", name_of(finding.severity)}, {"code", finding.code}, {"text", finding.text}};
    amend_report(folder, [&](Json& report) {
      Json& findings = report["findings"];
      if (std::find(findings.begin(), findings.end(), entry) == findings.end()) findings.push_back(entry);
    });
  }
}

}  // namespace

void export_written_result(const fs::path& result_folder) {
  const fs::path folder = fs::canonical(result_folder);
  try {
    ScanResult result = result_in(folder);
    check_dicom_export(result.scan.patient.position, result.hounsfield);
    result.host = read_volume(folder / kVolumeFile);
    join_study_if_owner(folder, result);
    report_doubts_of_study(folder, result);
    write_dicom_series(folder / kDicomFolder, result);
    flush_all(folder / kDicomFolder);
  } catch (const Json::exception&) {
    throw InputError("{} has no series, and its report lacks what is needed to make one", result_folder.string());
  } catch (const InputError& error) {
    throw InputError("{} has no series, and none can be made: {}", result_folder.string(), error.what());
  }
}

}  // namespace conestream
