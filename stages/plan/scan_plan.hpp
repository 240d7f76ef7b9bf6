#pragma once

#include <optional>
#include <vector>

#include "core/setup/fwd.hpp"
#include "core/setup/volume_settings.hpp"
#include "stages/plan/beam.hpp"
#include "stages/plan/coverage.hpp"
#include "stages/plan/measured_field.hpp"
#include "stages/plan/view_plan.hpp"

namespace conestream {

/// Consecutive slices of the volume. All slabs have one size, so the last may overhang.
struct Slab {
  int first_slice = 0;
  Grid grid;
  Finishing finishing;
  Margins margins;  ///< They crop the virtual detector to the rows that these slices need.
};

/// What follows from a setup's geometry, worked out before the first frame.
class ScanPlan {
 public:
  /// Throws an InputError if the trajectory cannot give a right volume.
  explicit ScanPlan(const Setup& setup);

  /// The same scan with its volume cut into `count` slabs at most. A plan starts with one.
  ScanPlan in_slabs(int count) const;
  const std::vector<Slab>& slabs() const { return slabs_; }

  /// Makes rows end in a short slope, in place of any other extension.
  void fade_rows() { layout_.fades_rows = true; }

  int views() const { return static_cast<int>(panels_.size()); }
  const Orbit& orbit() const { return orbit_; }
  const Beam& beam() const { return beam_; }
  const Coverage& coverage() const { return coverage_; }
  const MeasuredField& field() const { return field_; }
  const Grid& grid() const { return volume_.grid; }
  const Sampling& sampling() const { return sampling_; }
  const ViewLayout& layout() const { return layout_; }
  const std::vector<float>& ramp() const { return ramp_; }

  /// The last angle minus the first, without its sign. With two sweeps, that of the longer.
  double arc_deg() const;

  /// The source's angle about the orbit when the scanner reports `measured_deg` for this view.
  double source_angle(int view, std::optional<double> measured_deg) const;

  /// How some of the plan's views cover the turn, and what they measure, if their sources stood at these angles.
  Coverage coverage_of(const std::vector<int>& views, std::vector<double> source_angles_deg) const;
  MeasuredField field_of(const std::vector<int>& views, const Coverage& coverage) const;

  /// How far the source moves away from the axis at this view, over how far it moves around it.
  double outward_slope(int view) const;

  MeasuredView measured_view(int view, double source_angle_deg) const;
  Panel panel(int view, double source_angle_deg) const;
  VirtualDetector virtual_detector(int view, double source_angle_deg, int slab = 0) const;

  /// `share_deg` may be a correction, even a negative one, since backprojection is linear.
  ViewPlan plan_view(int view, double source_angle_deg, double share_deg, const Coverage& coverage, int slab = 0) const;

  /// A view at its planned angle, with its planned share.
  ViewPlan plan_view(int view) const;

 private:
  void cut(int slab_slices);

  Orbit orbit_;
  std::vector<Panel> panels_;
  bool is_ideal_circle_;
  Beam beam_;
  Coverage coverage_;
  std::vector<double> reported_angles_;
  MeasuredField field_;
  VolumeSettings volume_;
  Sampling sampling_;
  bool needs_whole_panel_;
  std::vector<Slab> slabs_;
  ViewLayout layout_;
  std::vector<float> ramp_;
};

}  // namespace conestream
