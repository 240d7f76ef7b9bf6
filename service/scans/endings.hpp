#pragma once

#include <optional>

#include "service/scans/scan.hpp"

/// When an open scan is over.
namespace conestream {

/// Whether the scan has every view, and nothing stands in the way of its volume.
bool is_whole(const Scan& scan, bool can_be_read);

/// Why the scan is over after this much silence, if it is.
std::optional<Ending> ending_after(const Scan& scan, bool can_be_read, double quiet_s);

/// Whether an end message ends this revision at once. Each revision's journal holds every frame, so a sender that asks
/// for one revision after another must wait for the idle timeout, or it would fill the disk.
bool ends_on_request(const Scan& scan);

/// Notes that a frame has come for a finished scan. If the scan had timed out, its scanner only paused, as one that
/// stops for each exposure does, and so it is given longer from now on.
void allow_for_pause(Scan& scan, double pause_s);

}  // namespace conestream
