#pragma once

#include <limits>

#include "core/support/host_device.hpp"
#include "stages/frames/open_field.hpp"

namespace conestream {

/// What one frame needs beyond the panel's tables, to become right line integrals. The default changes nothing.
struct FrameCorrection {
  static constexpr float kNeverSaturated = std::numeric_limits<float>::infinity();

  float log_dose = 0;                  ///< The logarithm of the frame's dose over the flat's.
  float saturation = kNeverSaturated;  ///< The raw reading from which a pixel counts as saturated.
  OpenField open_field;

  CONESTREAM_HD bool saturates() const { return saturation < kNeverSaturated; }
};

}  // namespace conestream
