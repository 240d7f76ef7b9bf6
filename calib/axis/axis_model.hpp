#pragma once

#include <vector>

#include "core/geometry/pose.hpp"
#include "core/setup/fwd.hpp"
#include "stages/plan/orbit.hpp"

namespace conestream {

/// A guess at the scanner.
struct AxisGuess {
  double offset_mm = 0, roll_deg = 0;
  /// It turns the other way than stated. Poses say which way they turn, so with them the frames are mirrored instead.
  bool reversed = false;
  double drop_mm = 0;  ///< How much further down the panel is than stated.
};

/// What moves when the offset of a scan with poses changes. Facing views cannot tell the two apart, but their volumes
/// are turned against each other. A circle always moves its panel.
enum class OffsetOf { panel, axis };

/// A scanner's geometry as a function of a guess. The setup must outlive this.
class AxisModel {
 public:
  explicit AxisModel(const Setup& setup, OffsetOf offset_of = OffsetOf::panel);

  /// The guess that gives the setup's own geometry. Poses count as having no roll.
  const AxisGuess& stated() const { return stated_; }

  double source_to_detector_mm() const { return source_to_detector_mm_; }
  const std::vector<double>& angles_deg() const { return angles_deg_; }

  /// For the pixel grid as delivered.
  Pose pose(int view, const AxisGuess& guess) const;

  /// The setup with its geometry, and its detector's orientation, as the guess has them.
  Setup setup_with(const AxisGuess& guess) const;

 private:
  Circle circle_with(const AxisGuess& guess) const;
  Pose with_offset(Pose upright, double offset_mm) const;

  const Setup& setup_;
  OffsetOf offset_of_;
  Orbit orbit_;
  AxisGuess stated_;
  double source_to_detector_mm_ = 0;
  std::vector<double> angles_deg_;
};

}  // namespace conestream
