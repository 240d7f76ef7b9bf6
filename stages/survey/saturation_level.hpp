#pragma once

#include <optional>

#include "stages/survey/lattice.hpp"

namespace conestream {

/// The raw reading at which a frame of intensities is cut off, or FrameCorrection::kNeverSaturated.
///
/// Readings pile up at that level. They do so too in the air of a frame without noise, so something more must show
/// it: the level is a converter's last, the pixels differ in gain, the rest of the frame is noisy, or the stated dose
/// calls for more. `detector.saturation` is taken on trust, but counts only in frames that reach it.
float find_saturation(const LatticePixels& pixels, const PixelTables& tables, std::optional<float> stated_log_dose);

}  // namespace conestream
