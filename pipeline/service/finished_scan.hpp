#pragma once

#include <memory>

#include "core/stopwatch.hpp"
#include "core/volume.hpp"
#include "pipeline/service/scan_report.hpp"

namespace conestream {

class ScanJournal;

struct FinishedScan {
  ScanReport report;
  Volume volume;    ///< In host memory. It has no data if none could be made.
  Volume resident;  ///< The same, where the back end made it.
  Stopwatch since_last_frame;
  std::shared_ptr<ScanJournal> journal;
};

}  // namespace conestream
