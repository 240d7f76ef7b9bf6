#pragma once

#include <optional>
#include <vector>

#include "calib/beam/cylinder_scan.hpp"

namespace conestream {

/// A value with its standard deviation.
struct Uncertain {
  double value = 0, error = 0;
};

/// What the rays at each distance from a cylinder's centre measured.
struct CylinderProfile {
  std::vector<double> distances_mm, integrals;
  std::vector<double> misses;  ///< The measured line integral less the model's.
  double scatter_share = 0;    ///< Of the signal behind the middle.
  double explained_share = 0;  ///< Of the rays, those that the model gets right.
};

/// Fits a tube, a grid and the cylinders to the rays. A ray's signal is what the spectrum keeps behind its chord, plus
/// the grid's share of its scatter. Each unknown is also drawn to what was believed of it, as far as that was sure.
class BeamFit {
 public:
  /// `diameters_mm` has an entry for each scan. Without `scatter`, the grid's share is fitted.
  BeamFit(const std::vector<CylinderScan>& scans, const std::vector<std::optional<double>>& diameters_mm, double kv,
          std::optional<Layer> scintillator, std::optional<double> scatter);

  /// Estimates the scatter of the cylinders as they are now believed to be, and then improves the fit.
  void improve(ScatterEstimator& estimator, ScatterEstimator::Effort effort);

  /// These fit again with that unknown held.
  void hold_kv(double kv);
  void hold_scatter(double share);

  Uncertain kv() const;
  Uncertain aluminium_mm() const;
  Uncertain scatter() const;
  Cylinder cylinder(std::size_t scan) const { return cylinder_in(unknowns_, scan); }
  CylinderProfile profile(std::size_t scan) const;

 private:
  using Unknowns = std::vector<double>;

  Spectrum spectrum_in(const Unknowns& unknowns) const;
  static Cylinder cylinder_in(const Unknowns& unknowns, std::size_t scan);
  /// For each ray of each scan: its line integral less the model's.
  std::vector<std::vector<double>> misses(const Unknowns& unknowns) const;
  bool is_near_edge(const PlaneRay& ray, std::size_t scan) const;
  std::vector<double> weights(std::size_t scan, const std::vector<double>& missed) const;
  void solve();
  void try_thick_wall(std::size_t scan);

  const std::vector<CylinderScan>& scans_;
  std::optional<Layer> scintillator_;
  std::vector<std::vector<double>> scatter_;  ///< For each ray of each scan, without a grid.
  std::vector<Uncertain> beliefs_;
  Unknowns unknowns_, errors_;
};

}  // namespace conestream
