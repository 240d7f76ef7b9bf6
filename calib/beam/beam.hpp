#pragma once

#include <optional>
#include <vector>

#include "calib/beam/beam_fit.hpp"
#include "calib/water/water.hpp"

namespace conestream {

/// What the user says about the scans.
struct BeamRequest {
  std::optional<double> kv;          ///< In place of the setup's.
  std::optional<double> scatter;     ///< The grid's share, if it is known and not to be fitted.
  std::vector<double> diameters_mm;  ///< Of the cylinders that are wider than the field of view, in their order.

  /// Whether there is a kV, here or in the setup. Throws an InputError if there is none, and more is asked than
  /// calibrate_water() can do.
  bool is_for_beam(const Setup& setup, std::size_t scans) const;

  /// For calibrate_water().
  std::optional<double> only_diameter_mm() const {
    return diameters_mm.empty() ? std::nullopt : std::optional(diameters_mm.front());
  }
};

struct BeamCalibration {
  struct Scanned {
    Cylinder cylinder;
    CylinderProfile profile;
  };

  BeamSettings beam;  ///< It has `kv`, unless the setup has a voltage for each view, which patients' scans still need.
  double kv = 0, stated_kv = 0;
  bool is_kv_fitted = false, is_scatter_fitted = false;
  /// Standard deviations. Those of the filtration and the share allow for a wrong kV.
  double kv_error = 0, aluminium_error_mm = 0, scatter_error = 0;
  std::vector<Scanned> scans;
  WaterCalibration water;  ///< For the quick volume, from the widest cylinder.

  void apply_to(Setup& setup) const;
};

/// Fits the tube's filtration and the grid's share to scans of water cylinders, which all have the same setup. The kV
/// is corrected too if the scans tell it. Throws an InputError if they are not of plain water, or do not tell the
/// share.
BeamCalibration calibrate_beam(const std::vector<RecordedScan>& scans, const BeamRequest& request, BackendKind backend);

}  // namespace conestream
