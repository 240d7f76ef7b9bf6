#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "core/frame.hpp"
#include "core/scan/findings.hpp"
#include "core/setup/fwd.hpp"
#include "stages/frames/frame_correction.hpp"

namespace conestream {

/// A frame that went into the quick volume, and what was learnt about it on the way.
struct MeasuredFrame {
  int view = 0;
  std::function<Frame()> load;  ///< Many threads may call it at once. The panel's lag is already taken out.
  double source_angle_deg = 0;
  FrameCorrection correction;
  std::optional<double> kv;  ///< The frame's own.
};

/// All that refinement needs of a scan. It refers to no Reconstructor, so the next scan can begin while it is in use.
struct MeasuredScan {
  std::shared_ptr<const Setup> setup;  ///< With the flat field that the scan used.
  std::vector<MeasuredFrame> frames;   ///< By rising view.
  Findings findings;                   ///< Those of the quick volume, and of report_voltages().
};

/// Adds a finding if the frames state voltages that the beam's one fixed spectrum cannot be right for.
void report_voltages(MeasuredScan& scan);

/// Whether a scan with this quick volume gets a refined one.
bool is_to_be_refined(const Setup& setup, const Findings& quick);

}  // namespace conestream
