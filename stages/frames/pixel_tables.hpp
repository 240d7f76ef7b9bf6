#pragma once

#include <optional>
#include <vector>

#include "core/frame.hpp"
#include "core/image.hpp"
#include "core/setup/fwd.hpp"
#include "stages/filter/rectification.hpp"
#include "stages/frames/field_outline.hpp"
#include "stages/frames/line_integrals.hpp"

namespace conestream {

/// The host's tables behind a PixelCorrection.
class PixelTables {
 public:
  /// Pixels whose flat is barely above their dark count as bad too, unless a collimator shades them. Throws an
  /// InputError if most are bad, or if intensities have no flat.
  PixelTables(const Detector& detector, const WaterCurve& water_curve);

  const std::vector<PixelGain>& gains() const { return gains_; }
  const std::vector<Repair>& repairs() const { return repairs_; }

  /// Points into this object.
  PixelCorrection correction() const;

  /// What is open in every frame: `detector.open_field`, or else what the collimator leaves of the flat.
  const FieldOutline& field() const { return field_; }
  bool is_field_stated() const { return is_field_stated_; }
  float pixel_aspect() const { return pixel_aspect_; }
  const std::optional<Rectangle>& air_region() const { return air_region_; }
  std::optional<float> saturation() const { return saturation_; }

  /// The logarithm of a stated dose over the flat's, if both are known.
  std::optional<float> log_dose(std::optional<double> dose) const;

  /// The raw rows that go into these binned ones, repairs included.
  Span raw_rows_for(Span binned_rows) const;

  /// One binned pixel's line integral. A saturated pixel may be air, and so gives 0.
  float least_integral(const Frame& frame, const FrameCorrection& frame_correction, int column, int row) const;

  /// The whole correction on the host, for tools that look at projections. The result is binned.
  Image<float> line_integrals(const Frame& frame, const FrameCorrection& frame_correction = {}) const;

 private:
  std::vector<PixelGain> gains_;
  std::vector<Repair> repairs_;
  PixelCorrection settings_;
  FieldOutline field_;
  bool is_field_stated_;
  float pixel_aspect_;
  std::optional<Rectangle> air_region_;
  std::optional<float> saturation_;
  std::optional<double> flat_dose_;
  int raw_rows_, repair_reach_ = 0;
};

}  // namespace conestream
