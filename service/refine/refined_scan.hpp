#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/finished/refined_result.hpp"

namespace conestream {

/// How a refinement in the service has ended, with all that its report says. If it failed, `result` has no volume.
struct RefinedScan : RefinedResult {
  BackendKind backend = BackendKind::cpu;
  std::string finished_at;
  std::optional<double> last_frame_ms;  ///< From the last frame's arrival, if that was in this process.
  bool is_from_journal = false;

  /// The name of the scan's folder.
  const std::string& id() const { return result.scan.name; }
};

/// What refined/report.json says, but for what is only known as it is written.
void to_json(nlohmann::ordered_json& json, const RefinedScan& scan);

}  // namespace conestream
