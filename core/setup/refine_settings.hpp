#pragma once

#include <optional>

namespace conestream {

struct RefineSettings {
  /// Unless this is stated, a scan is refined if its beam is stated or if FDK cannot be right.
  std::optional<bool> enabled;
  /// Passes at full resolution. Unless this is stated, they run where the scan needs them.
  std::optional<bool> iterate;
  double smoothing = 1;  ///< Of those passes. 1 halves the noise, or better.
  bool motion = false;

  bool operator==(const RefineSettings&) const = default;
};

}  // namespace conestream
