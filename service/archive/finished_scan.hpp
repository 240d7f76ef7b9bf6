#pragma once

#include <memory>

#include "core/scan/scan_result.hpp"
#include "core/support/stopwatch.hpp"
#include "service/archive/scan_report.hpp"

namespace conestream {

class ScanJournal;

struct FinishedScan {
  ScanResult result;
  ScanReport report;
  Stopwatch since_last_frame;
  std::shared_ptr<ScanJournal> journal;
};

/// What report.json says.
void to_json(nlohmann::ordered_json& json, const FinishedScan& scan);
std::string to_json_text(const FinishedScan& scan);

}  // namespace conestream
