#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "core/frame.hpp"
#include "core/setup/detector.hpp"

namespace conestream {

/// Takes a panel's lag out of its frames, which it must be given in the order of their exposure.
///
/// Above its dark level, a pixel reads `(1 - all shares) x + the sum over the terms of share (1 - decay) trap`, where
/// x is its exposure. Then each trap becomes `decay trap + x`. The traps are empty before the first frame.
class LagFilter {
 public:
  explicit LagFilter(const Detector& detector);

  /// The frame without the ghosts of those before it, in the same type. It takes one pass over the pixels, since all
  /// else is done by remember(). Saturated pixels stay saturated.
  Frame corrected(const Frame& frame);

  /// Fills the traps as `count` exposures like this frame's would, and prepares for the next frame.
  void remember(const Frame& frame, int count = 1);

 private:
  std::vector<LagTerm> terms_;
  std::optional<double> saturation_;
  float gain_;
  std::vector<float> dark_;
  std::vector<std::vector<float>> traps_;
  std::vector<float> offsets_;  ///< The next frame's correction is `gain_ * reading - offset`.
  std::vector<std::byte> next_pixels_;
};

}  // namespace conestream
