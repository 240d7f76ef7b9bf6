#pragma once

#include <string>
#include <vector>

namespace conestream {

/// What the service has of the newest scan of a name. To complete it, send the views that it lacks and an end message.
/// A start message after the scan's end would announce another scan.
struct ScanHolding {
  std::string name;
  bool has_start = false;
  std::string token;  ///< Its start's.
  std::string id;     ///< The folder of its newest revision. Empty while it is open, or waits for its first projection.
  std::vector<int> received;  ///< Ascending.
  /// Those of them that would survive a crash or a power cut. They lag a moment, or for good if the journal is off or
  /// its disk has failed.
  std::vector<int> journalled;
  bool is_resumable = true;  ///< False once the scan lacks views and is too old to be revised.
};

}  // namespace conestream
