#pragma once

#include "calib/axis/axis_model.hpp"
#include "calib/scan.hpp"
#include "core/scan/findings.hpp"

namespace conestream {

/// The scan's setup with the direction, the axis's offset, the roll and the sign of the vertical offset that its
/// frames show. What they do not show stays as stated. `findings` are told which is which.
Setup settle_axis(const RecordedScan& scan, OffsetOf offset_of, Findings& findings);

}  // namespace conestream
