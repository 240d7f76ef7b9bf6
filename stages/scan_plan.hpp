#pragma once

#include <optional>
#include <vector>

#include "core/setup.hpp"
#include "stages/beam.hpp"
#include "stages/coverage.hpp"
#include "stages/view_plan.hpp"

namespace conestream {

/// What follows from a setup's geometry, worked out before the first frame.
class ScanPlan {
 public:
  /// Throws an InputError if the trajectory cannot give a right volume.
  explicit ScanPlan(const Setup& setup);

  int views() const { return static_cast<int>(panels_.size()); }
  const Orbit& orbit() const { return orbit_; }
  const Beam& beam() const { return beam_; }
  const Coverage& coverage() const { return coverage_; }
  const Grid& grid() const { return grid_; }
  const ViewLayout& layout() const { return layout_; }
  const std::vector<float>& ramp() const { return ramp_; }
  const Finishing& finishing() const { return finishing_; }

  /// The last angle minus the first, without its sign.
  double arc_deg() const;

  /// The source's angle about the orbit when the scanner reports `measured_deg` for this view.
  double source_angle(int view, std::optional<double> measured_deg) const;

  Panel panel(int view, double source_angle_deg) const;
  VirtualDetector virtual_detector(int view, double source_angle_deg) const;

  /// `share_deg` may be a correction, even a negative one, since backprojection is linear.
  ViewPlan plan_view(int view, double source_angle_deg, double share_deg, const Coverage& coverage) const;

 private:
  void check_coverage() const;
  void check_volume() const;

  Orbit orbit_;
  std::vector<Panel> panels_;
  Coverage coverage_;
  std::vector<double> reported_angles_;
  Beam beam_;
  Grid grid_;
  Margins margins_;
  ViewLayout layout_;
  std::vector<float> ramp_;
  Finishing finishing_;
};

}  // namespace conestream
