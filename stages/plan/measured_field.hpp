#pragma once

#include <span>
#include <vector>

#include "stages/filter/virtual_detector.hpp"
#include "stages/plan/convex_body.hpp"
#include "stages/plan/measured_lines.hpp"

namespace conestream {

/// The rays that one view measured.
struct MeasuredView {
  Panel panel;
  int sweep = 0;
  /// What cuts into the panel, such as collimator blades: functions of a binned pixel that are negative in the shade.
  std::vector<PixelFunction> edges;

  /// Planes through the source, for the panel's sides and for `edges`, each moved inwards by so many pixels.
  std::vector<HalfSpace> bounds(double inset = 0) const;
};

/// The points through which a scan measured a line in every direction.
///
/// Such a point falls on the panel in every view, except beyond a half fan's short side if another view has that ray.
/// It also lies on the axis's side of every line that no view has: a short arc's field ends at the chord between the
/// arc's ends.
class MeasuredField {
 public:
  MeasuredField(const Orbit& orbit, const Fan& fan, const Coverage& coverage, std::span<const MeasuredView> views);

  /// The same field where these views, too, measured it. It is never larger.
  MeasuredField within(std::span<const MeasuredView> views) const;

  /// What these views see, even beyond a chord. There a few directions are missing, which refinement makes up for.
  MeasuredField without_chords(std::span<const MeasuredView> views) const;

  const ConvexBody& body() const { return body_; }
  const MeasuredLines& lines() const { return lines_; }

  /// Whether a longer arc would make the field larger.
  bool is_cut_by_chord() const { return is_cut_by_chord_; }

  /// Whether the rays just beyond this view's short side are measured by no other view.
  bool ends_at_short_side(double source_deg, int sweep) const;

 private:
  std::vector<HalfSpace> bounds_of(std::span<const MeasuredView> views) const;
  std::vector<HalfSpace> chords() const;

  Orbit orbit_;
  Fan fan_;
  MeasuredLines lines_;
  ConvexBody body_{{}, orbit_};
  bool is_cut_by_chord_ = false;
};

}  // namespace conestream
