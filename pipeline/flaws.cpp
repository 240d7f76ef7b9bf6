#include "pipeline/flaws.hpp"

#include <fmt/core.h>

namespace conestream {

std::vector<std::string> warnings_about(const Reconstruction& result) {
  std::vector<std::string> warnings;
  warnings.reserve(result.discarded.size());
  for (const auto& [view, reason] : result.discarded) {
    warnings.push_back(fmt::format("view {} was left out: {}", view, reason));
  }
  if (result.status == ScanStatus::failed) return warnings;
  if (!result.missing_views.empty()) {
    warnings.push_back(fmt::format("the volume is degraded: {} views are missing, from view {} on",
                                   result.missing_views.size(), result.missing_views.front()));
  } else if (result.status == ScanStatus::degraded) {
    warnings.emplace_back("the volume is degraded: the measured angles leave some ray directions unmeasured");
  }
  if (result.clamped_pixels > 0) {
    warnings.push_back(fmt::format("{} pixels were at or below their dark level, or not finite, and were clamped",
                                   result.clamped_pixels));
  }
  return warnings;
}

std::string why_failed(const Reconstruction& result) {
  return "the frames cannot give a right volume: " + result.failure;
}

}  // namespace conestream
