#pragma once

#include <memory>
#include <vector>

#include "core/setup.hpp"
#include "core/stopwatch.hpp"
#include "core/volume.hpp"
#include "pipeline/service/message.hpp"
#include "pipeline/service/scan_report.hpp"

namespace conestream {

struct FinishedScan {
  ScanReport report;
  Volume volume;    ///< In host memory. It has no data if none could be made.
  Volume resident;  ///< The same, where the back end made it.
  Stopwatch since_last_frame;

  /// What arrived, if no volume could be made of it.
  std::vector<FrameMessage> frames;
  std::shared_ptr<const FlatField> flat_field;
};

}  // namespace conestream
