#include "service/archive/study_book.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>

#include "core/error.hpp"
#include "core/log.hpp"
#include "core/support/text.hpp"
#include "io/dicom/dicom_export.hpp"
#include "io/dicom/uids.hpp"
#include "io/files/atomic_file.hpp"
#include "io/files/file.hpp"
#include "io/files/folder_lock.hpp"
#include "pipeline/finished/refined_result.hpp"
#include "service/archive/result_files.hpp"
#include "service/archive/scan_folders.hpp"

namespace conestream {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

fs::path made_folder(fs::path folder) {
  if (mkdir(folder.c_str(), kScanFolderMode) == 0) flush_to_disk(folder);
  return folder;
}

/// The folder `.studies`, locked for as long as this lasts. It has a page for each study, and one for each order,
/// which is a patient ID with an accession number. An order's page lists its studies.
class StudyBook {
 public:
  explicit StudyBook(const fs::path& root) : folder_(made_folder(root / ".studies")), lock_(folder_) {}

  /// A page that is absent or damaged reads as `blank`, whose keys and types a sound one has.
  Json read(const std::string& name, const Json& blank) const {
    const fs::path path = folder_ / (name + ".json");
    if (!fs::exists(path)) return blank;
    std::ifstream file(path);
    if (!file) throw Error("cannot read {}: {}", path.string(), system_cause());
    Json page = Json::parse(file, nullptr, false);
    bool is_sound = page.is_object();
    for (const auto& item : blank.items()) is_sound = is_sound && page[item.key()].type() == item.value().type();
    if (is_sound) return page;
    logging::warning("{} is damaged, and is begun again", path.string());
    return blank;
  }

  void write(const std::string& name, const Json& page) const {
    replace_text_file(folder_ / (name + ".json"), page.dump(2) + '\n');
    flush_to_disk(folder_);
  }

 private:
  fs::path folder_;
  FolderLock lock_;
};

/// What tells one patient from another. The book outlasts the scans, so it holds digests and no names.
/// An empty ID is an ID of its own, while any other empty field contradicts nothing.
Json patient_digests(const PatientRecord& record, const std::string& study_uid) {
  std::string name = upper_case(record.patient_name);
  name.erase(name.find_last_not_of("^= ") + 1);
  Json digests{{"patient_id", uid_from(study_uid + '\n' + record.patient_id)}};
  const auto add = [&](const char* key, const std::string& value) {
    if (!value.empty()) digests[key] = uid_from(study_uid + '\n' + value);
  };
  add("patient_name", name);
  add("patient_birth_date", record.patient_birth_date);
  add("patient_sex", record.patient_sex);
  return digests;
}

/// The first field in which the two differ. Empty if they may be the same patient.
std::string contradiction(const Json& known, const Json& digests) {
  for (const auto& item : digests.items()) {
    if (known.value(item.key(), item.value()) != item.value()) return item.key();
  }
  return "";
}

/// Returns the item's position, after adding it if it is new.
int enter(Json& list, const std::string& item) {
  const auto position = std::find(list.begin(), list.end(), item) - list.begin();
  if (position == std::ssize(list)) list.push_back(item);
  return static_cast<int>(position);
}

/// Quick results count from 1, and each refined one has 100 more. So after 100 comes 201.
int series_number(int position, bool is_refined) {
  const int quick = position / kRefinedSeries * 2 * kRefinedSeries + position % kRefinedSeries + 1;
  return is_refined ? quick + kRefinedSeries : quick;
}

/// A study that is named by its UID alone was begun elsewhere, at a time that is not known here.
Json blank_study(const ScanIdentity& scan, const std::string& uid) {
  const PatientRecord& record = scan.patient.record;
  const bool is_foreign = uid == record.study_uid && record.accession_number.empty();
  const StudyPlace first = is_foreign ? StudyPlace{} : place_in_own_study(scan);
  return {{"date", first.date}, {"time", first.time}, {"patient", Json::object()}, {"results", Json::array()}};
}

/// In the order of preference. Lists only grow and patients only gain fields, so a scan's first fit stays the same.
std::vector<std::string> candidate_studies(const ScanIdentity& scan, const Json& of_order) {
  std::vector<std::string> uids;
  if (!scan.patient.record.study_uid.empty()) uids.push_back(scan.patient.record.study_uid);
  for (const Json& uid : of_order) {
    const std::string text = uid.is_string() ? uid.get<std::string>() : "";
    if (!text.empty() && text.find_first_not_of("0123456789.") == std::string::npos) uids.push_back(text);
  }
  uids.push_back(place_in_own_study(scan).study_uid);
  return uids;
}

void warn_of_other_patient(ScanResult& result, const std::string& field) {
  const bool is_named = !result.scan.patient.record.study_uid.empty();
  const std::string text = fmt::format(
      "it is kept out of the DICOM study of an earlier scan with the same {}, whose {} "
      "differs. Check who the patient is",
      is_named ? "study_uid" : "patient ID and accession number", field);
  result.findings.add(Severity::warning, kStudyKeptApart, text);
  logging::warning("scan '{}': {}", result.scan.name, text);
}

}  // namespace

void place_in_study(const fs::path& root, ScanResult& result) {
  const PatientRecord& record = result.scan.patient.record;
  const bool has_order = !record.patient_id.empty() && !record.accession_number.empty();
  const std::string order_name = "order-" + uid_from(record.patient_id + '\n' + record.accession_number);
  const bool is_refined = result.label == ScanResult::kRefined;
  const int revision = is_refined ? result.number - kRefinedSeries : result.number;

  const StudyBook book(root);
  Json order{{"studies", Json::array()}};
  if (has_order) order = book.read(order_name, order);
  std::string first_contradiction;
  for (const std::string& uid : candidate_studies(result.scan, order["studies"])) {
    Json study = book.read(uid, blank_study(result.scan, uid));
    const Json digests = patient_digests(record, uid);
    if (const std::string field = contradiction(study["patient"], digests); !field.empty()) {
      if (first_contradiction.empty()) first_contradiction = field;
      continue;
    }
    study["patient"].update(digests);
    const int position = enter(study["results"], fmt::format("{}/{}", result.scan.key, revision));
    book.write(uid, study);
    enter(order["studies"], uid);
    if (has_order) book.write(order_name, order);
    result.place = StudyPlace{uid, study["date"], study["time"], series_number(position, is_refined)};
    break;
  }
  if (!first_contradiction.empty()) warn_of_other_patient(result, first_contradiction);
}

}  // namespace conestream
