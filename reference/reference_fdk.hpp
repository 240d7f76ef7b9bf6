#pragma once

#include <functional>
#include <vector>

#include "core/frame.hpp"
#include "core/setup.hpp"
#include "stages/plan/scan_plan.hpp"

/// FDK in double precision, written for plainness: no tables, no FFT, no tiles. It borrows from the product only where
/// the virtual detector stands, what its pixels cover, and how the views share the turn, and it is given
/// each frame's dose, saturation level and open field. Tests against analytic
/// phantoms vouch for those.
namespace conestream::reference {

class Scan {
 public:
  explicit Scan(Setup scan_setup);

  /// The unmasked attenuation per mm at each point. `corrections` are one a view, or none.
  std::vector<double> reconstruct(const std::vector<Vec3>& points, const std::function<Frame(int view)>& frame,
                                  const std::vector<FrameCorrection>& corrections = {}) const;

  const Setup setup;
  const ScanPlan plan;
  const double least_transmission;
  double water_range;                ///< Where the water curve turns into its tangent.
  const std::vector<double> kernel;  ///< The windowed ramp in space, by distance from -N to N - 1 around a ring of N.
};

/// One view after each stage. Rows are worked out when first asked for.
class View {
 public:
  View(const Scan& scan, int view, Frame frame, const FrameCorrection& correction = {});

  /// On the binned detector.
  double line_integral(int column, int row);

  /// On the virtual detector, from here on. The column may lie in the padding.
  double weighted(int column, int row);
  double filtered(int column, int row);

  double backprojected(Vec3 point);

 private:
  bool is_bad(int column, int row) const;
  double normalized(int column, int row) const;
  double repaired(int column, int row) const;
  double measured(int column, int row) const;
  bool is_saturated(int column, int row) const;
  void fill_saturated();
  double rectified(int column, int row);
  double averaged(double x, double y, double width);
  std::vector<double> extended_row(int row);
  double weight(int column, int row) const;
  const std::vector<double>& weighted_row(int row);

  const Scan& scan_;
  const Detector& detector_;
  const ViewLayout& layout_;
  int view_;
  Frame frame_;
  FrameCorrection correction_;
  Panel panel_;
  VirtualDetector virtual_;
  PixelAverage average_ = virtual_.rectification().average;
  double outward_slope_ = scan_.plan.outward_slope(view_);
  std::vector<std::vector<double>> line_integrals_, weighted_;
};

}  // namespace conestream::reference
