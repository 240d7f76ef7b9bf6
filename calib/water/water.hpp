#pragma once

#include <vector>

#include "calib/scan.hpp"

namespace conestream {

/// The cylinder as it reconstructs, in Hounsfield units against its own mean.
struct WaterPicture {
  Image<float> slice;
  std::vector<double> rings;  ///< The mean at each of WaterCalibration::ring_radii_mm.
  double cupping = 0;         ///< The outermost ring less the middle.
};

struct WaterCalibration {
  double water_per_mm = 0;
  /// Empty if the beam does not harden measurably. It leaves `thickest_integral` as it is, which sets its scale.
  std::vector<double> beam_hardening;
  double thickest_integral = 0;  ///< Through the cylinder's middle.
  double diameter_mm = 0, off_center_mm = 0;
  std::vector<double> ring_radii_mm;
  WaterPicture before, after;
  double unevenness = 0;  ///< Of patches after the correction, rms in HU.
};

/// Finds the polynomial that makes a water cylinder flat, and what water then reads. The cylinder's size and place are
/// measured, and its wall is left out. Throws an InputError if the scan shows no uniform cylinder.
WaterCalibration calibrate_water(Scan scan);

/// The corrected line integral.
double hardened(const std::vector<double>& polynomial, double integral);

}  // namespace conestream
