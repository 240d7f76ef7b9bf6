#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/geometry/vec3.hpp"

namespace conestream {

/// How far the patient was from their mean pose in one view.
struct ViewMotion {
  int view = 0;
  Vec3 shift_mm, turn_deg;  ///< Along and about the scanner's axes.
};

/// What a report says about a refinement, beside its findings.
struct RefinementFacts {
  int passes = 0;  ///< At full resolution.
  /// The share of the frames' detail that the body does not predict, rms, beyond noise. docs/motion.md defines it.
  double misfit = 0;
  std::optional<double> scatter_to_primary;  ///< The median behind the body, after the grid.
  std::vector<ViewMotion> motion;            ///< Empty unless motion was corrected.
  double milliseconds = 0;
};

/// The furthest that the patient was from their mean pose. Both are 0 without motion.
double largest_shift_mm(const std::vector<ViewMotion>& motion);
double largest_turn_deg(const std::vector<ViewMotion>& motion);

/// The facts for a log, to follow the word "refined".
std::string summary_of(const RefinementFacts& facts);

}  // namespace conestream
