#pragma once

#include <optional>
#include <vector>

#include "calib/scan.hpp"

namespace conestream {

/// The cylinder as it reconstructs, in Hounsfield units against its own mean.
struct WaterPicture {
  Image<float> slice;  ///< Empty for a cylinder wider than the field, whose `rings` compare rays with their chords.
  std::vector<double> rings;  ///< The mean at each of WaterCalibration::ring_radii_mm.
  double cupping = 0;         ///< The outermost ring less the middle.
};

struct WaterCalibration {
  double water_per_mm = 0;
  /// Empty if the beam does not harden measurably. It leaves `thickest_integral` as it is, which sets its scale.
  std::vector<double> beam_hardening;
  double thickest_integral = 0;  ///< Through the cylinder's middle. It is the curve's range.
  double diameter_mm = 0, off_center_mm = 0;
  std::vector<double> ring_radii_mm;
  WaterPicture before, after;
  double unevenness = 0;              ///< Of patches after the correction, rms in HU.
  bool is_diameter_inferred = false;  ///< Its edge was out of sight, and nobody stated it.

  /// Puts the curve and the Hounsfield scale into a setup.
  void apply_to(Setup& setup) const;
};

/// Finds the polynomial that makes a water cylinder flat, and what water then reads. The cylinder's size and place are
/// measured, and its wall is left out. Throws an InputError if the scan shows no uniform cylinder.
/// `diameter_mm` counts only for a cylinder that does not fit in the field of view.
WaterCalibration calibrate_water(RecordedScan scan, std::optional<double> diameter_mm = {});

/// The corrected line integral, within the range of the fit.
double hardened(const std::vector<double>& polynomial, double integral);

}  // namespace conestream
