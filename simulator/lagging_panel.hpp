#pragma once

#include <vector>

#include "core/frame.hpp"
#include "core/setup/detector.hpp"

namespace conestream {

/// A fast and a slow trap, which together hold back this share of each frame's signal.
std::vector<LagTerm> typical_lag(double share);

/// Adds a detector's lag to frames, which must be given in the order of their exposure.
class LaggingPanel {
 public:
  explicit LaggingPanel(const Detector& detector);

  /// What the panel reads where one without lag reads `prompt`, as uint16.
  Frame read(const Frame& prompt);

 private:
  std::vector<LagTerm> terms_;
  Image<float> dark_;
  std::vector<Image<double>> charges_;  ///< What each kind of trap holds.
};

}  // namespace conestream
