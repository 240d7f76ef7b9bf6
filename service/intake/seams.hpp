#pragma once

#include <optional>

#include "service/message_log.hpp"
#include "service/scans/scan.hpp"

namespace conestream {

/// Notes that the scan takes a frame from there. Without a token, a new connection may be the scan's own sender after
/// a break, or another sender, and so makes a seam.
void join(Scan& scan, const Origin& origin, MessageLog& log);

/// Notes that the frames from now on may be another scan's. `start` is a second start message under the scan's name.
void mark_seam(Scan& scan, const Origin& origin, std::optional<StartMessage> start, MessageLog& log);

}  // namespace conestream
