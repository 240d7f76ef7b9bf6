#include "service/store/store_record.hpp"

#include <nlohmann/json.hpp>

#include "service/archive/result_files.hpp"
#include "service/archive/scan_report.hpp"

namespace conestream {

std::string_view name_of(StoreState state) {
  constexpr std::string_view names[] = {"pending", "stored", "refused", "held", "not_sent"};
  return names[static_cast<int>(state)];
}

void to_json(nlohmann::ordered_json& json, const StoreRecord& record) {
  json = {{"state", name_of(record.state)},
          {"peer", record.peer},
          {"cause", or_null(record.cause)},
          {"comment", or_null(record.comment)},
          {"temporary_patient_id", or_null(record.temporary_patient_id)}};
}

void note_in_report(const std::filesystem::path& result_folder, const StoreRecord& record) {
  amend_report(result_folder, [&](nlohmann::ordered_json& report) {
    report["archive"] = record;
    report["archive"]["changed_at"] = utc_now();
  });
}

}  // namespace conestream
