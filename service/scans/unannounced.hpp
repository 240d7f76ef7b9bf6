#pragma once

#include "service/scans/roster.hpp"

namespace conestream {

/// A scan without a start message gets the configuration's patient position. If a start message under its name gave
/// another, the scan may well be that patient's, and left and right would be swapped. This puts such a scan in doubt.
/// Returns whether it did.
bool doubt_position_if_unannounced(Scan& scan, Roster& roster);

}  // namespace conestream
