#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "transport/frame_sender.hpp"

namespace conestream {

struct OutgoingScan {
  StartMessage start;
  std::vector<FrameMessage> frames;  ///< Darks and flats first.
};

/// From the service's report.
struct ScanOutcome {
  std::string id, status, failure;
};

struct Delivery {
  int frames_resent = 0;
  std::optional<ScanOutcome> outcome;  ///< Nothing if the receiver answers no requests.
};

/// Sends a scan. Where the service has a request socket, this resends what a crash or a cut link swallowed, and returns
/// once the scan is written. Otherwise it returns once all is read, and a broken connection is an Error.
/// `requests` is by default the usual endpoint, if anything is there. `on_progress` gets the frames that are through.
Delivery deliver_scan(OutgoingScan scan, const SenderSettings& settings, const std::optional<std::string>& requests,
                      const std::function<void(int)>& on_progress);

}  // namespace conestream
