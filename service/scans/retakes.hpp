#pragma once

#include <optional>
#include <vector>

#include "service/scans/scan.hpp"

/// A retake is a new scan that comes under the name of an unfinished one, with no token to tell them apart. It gives
/// itself away when a view comes again with other pixels. Until then its frames fall into the holes of the scan before.
namespace conestream {

/// Whether the newest frames of an open scan may be the first of a retake.
bool may_hold_a_retake(const Scan& scan);

/// Whether a frame shows the scan's challengers to be strays, because the scan goes on where it was.
bool dismisses_challengers(const Scan& scan, const FrameMessage& next);

/// Whether the challengers are enough to show a retake.
bool challengers_prevail(const Scan& scan);

/// The frames that an open scan gives up once a retake has shown itself.
struct Retake {
  std::vector<FrameMessage> frames;  ///< Those that count up to the conflicting view, and so are the retake's.
  /// The others since the seam. They may be either scan's, so they become a scan of their own.
  std::vector<FrameMessage> doubtful;
  std::optional<Seam> seam;
};

/// `view` is the first that came again with other pixels.
Retake take_retake_from(Scan& scan, int view, const Origin& origin);

}  // namespace conestream
