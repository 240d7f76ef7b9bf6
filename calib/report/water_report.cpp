#include "calib/report/reports.hpp"
#include "core/support/statistics.hpp"

namespace conestream {
namespace {

Plot polynomial_plot(const WaterCalibration& fit) {
  constexpr int kSteps = 40;
  Plot plot{"measured line integral", "corrected less measured", {}, {{}}};
  for (int step = 0; step <= kSteps; ++step) {
    const double integral = plot.x.emplace_back(fit.thickest_integral * step / kSteps);
    plot.curves[0].y.push_back(hardened(fit.beam_hardening, integral) - integral);
  }
  return plot;
}

}  // namespace

Report report_on(const WaterCalibration& fit) {
  Report report("Water calibration");
  report.fact("Water", "{:.6f} per mm", fit.water_per_mm);
  std::string terms;
  for (std::size_t term = 0; term < fit.beam_hardening.size(); ++term) {
    terms += term == 0 ? fmt::format("{:.5g} p", fit.beam_hardening[0])
                       : fmt::format(" {:+.5g} p^{}", fit.beam_hardening[term], term + 1);
  }
  report.fact("Beam hardening", "{}", terms.empty() ? "none measurable" : terms);
  report.fact("Cupping", "{:.1f} HU; {:.1f} HU uncorrected", fit.after.cupping, fit.before.cupping);
  report.fact("Unevenness", "{:.1f} HU rms", fit.unevenness);
  report.fact("Cylinder", "{:.1f} mm wide, {:.1f} mm off the axis, line integrals up to {:.2f}", fit.diameter_mm,
              fit.off_center_mm, fit.thickest_integral);
  if (fit.is_diameter_inferred) {
    report.warn(
        "the cylinder is wider than the field of view, so its width is inferred. Each 1% by which {:.1f} mm is "
        "wrong costs 10 HU: if it is, state the diameter",
        fit.diameter_mm);
  }
  if (!fit.after.slice.empty()) {
    constexpr GreyScale kNearWater{-100, 100};
    report.picture("Uncorrected, from -100 to 100 HU", kNearWater(fit.before.slice));
    report.picture("Corrected, from -100 to 100 HU", kNearWater(fit.after.slice));
  }
  report.plot("Water by distance from the cylinder's centre",
              {"mm", "HU", fit.ring_radii_mm, {{"corrected", fit.after.rings}, {"uncorrected", fit.before.rings}}});
  if (!fit.beam_hardening.empty()) report.plot("The correction", polynomial_plot(fit));
  return report;
}

Report report_on(const BeamCalibration& fit) {
  Report report = report_on(fit.water);
  const double kv = fit.kv;
  if (fit.is_kv_fitted) {
    report.fact("Voltage", "{:g} kV, give or take {:.1f}", kv, fit.kv_error);
    report.warn(
        "the water hardens the beam as at {:g} kV, not {:g}. {}. Check the stated voltage, and beam.scintillator", kv,
        fit.stated_kv,
        fit.beam.kv.size() > 1 ? "beam.kv has a voltage for each view, and is left for you to correct"
                               : "The fitted voltage is written");
  } else {
    report.fact("Voltage", "{:g} kV, as stated. The scans would show an error of over {:.0f}", kv, 2 * fit.kv_error);
  }
  report.fact("Filtration", "like {:g} mm of aluminium, give or take {:.1f}", fit.beam.filtration.front().mm,
              fit.aluminium_error_mm);
  report.fact("Grid's share", "{:g}, {}", fit.beam.scatter,
              fit.is_scatter_fitted ? fmt::format("give or take {:.3f}", fit.scatter_error) : "as stated");
  for (int number = 1; const auto& [cylinder, profile] : fit.scans) {
    report.fact(fmt::format("Scan {}", number),
                "{:.1f} mm wide; {:.0f}% of the signal behind its middle is scatter; line integrals fit to {:.4f} rms",
                2 * cylinder.radius_mm, 100 * profile.scatter_share, root_mean_square(profile.misses));
    report.plot(
        fmt::format("What the fitted beam leaves of scan {}", number++),
        {"mm from the centre", "measured less fitted line integral", profile.distances_mm, {{"", profile.misses}}});
  }
  return report;
}

}  // namespace conestream
