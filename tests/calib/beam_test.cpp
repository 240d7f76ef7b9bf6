#include "calib/beam/beam.hpp"

#include <gtest/gtest.h>

#include "tests/support/refusal.hpp"
#include "tests/support/simulated_scan.hpp"

namespace conestream {
namespace {

using test::is_refused_with;

/// Kramers' law for 110 kV behind copper, so that neither the spectrum nor the filter is the one that is fitted.
BeamSettings true_beam(double scatter) {
  BeamSettings beam{.filtration = {{"Cu", 0.3}}, .scatter = scatter};
  for (int kev = 20; kev < 110; kev += 2) beam.spectrum.push_back({1.0 * kev, (110.0 - kev) / kev});
  return beam;
}

RecordedScan scan_of(const Phantom& phantom, double scatter, const Collimator& collimator = {}) {
  Setup setup = test::small_carm(160, 3, 360);
  setup.beam = true_beam(scatter);
  RecordedScan scan = test::simulated_scan(setup, setup.geometry, phantom, {.photons = 1e6, .collimator = collimator});
  scan.setup.beam = {};
  return scan;
}

BeamCalibration fit(const std::vector<RecordedScan>& scans, const BeamRequest& request) {
  return calibrate_beam(scans, request, BackendKind::cpu);
}

/// By how much a beam misjudges the line integral of so much water, as a share of it.
double water_error(const BeamSettings& beam, double mm) {
  const auto integral = [mm](const Spectrum& spectrum) {
    double passed = 0;
    for (std::size_t line = 0; const double share : spectrum.signal_shares()) {
      passed += share * std::exp(-mm * Material::water().per_mm(spectrum.lines()[line++].kev));
    }
    return -std::log(passed);
  };
  return integral(Spectrum(beam)) / integral(Spectrum(true_beam(0))) - 1;
}

TEST(CalibrateBeam, TwoCylindersTellTheGridAndMendAWrongVoltage) {
  const RecordedScan narrow = scan_of(water_cylinder(160).moved({8, -5, 0}), 0.25),
                     wide = scan_of(water_cylinder(320).moved({-4, 6, 0}), 0.25);
  EXPECT_THAT([&] { fit({narrow, wide}, {.kv = 100}); }, is_refused_with("State the outer diameter"));
  const BeamCalibration found = fit({narrow, wide}, {.kv = 100, .diameters_mm = {320}});
  EXPECT_NEAR(found.beam.scatter, 0.25, 0.02);
  EXPECT_GT(found.beam.kv.at(0), 105);
  for (const double mm : {100, 350}) EXPECT_NEAR(water_error(found.beam, mm), 0, 0.01) << mm;
}

TEST(CalibrateBeam, OneShortCylinderWithAWallBehindBladesAndNoGrid) {
  const Phantom phantom{{Shape::cylinder({5, 0, 10}, {100, 100, 60}, 1.11 * kWaterPerMm),
                         Shape::cylinder({5, 0, 10}, {94, 94, 60}, -0.11 * kWaterPerMm)}};
  const BeamCalibration found = fit({scan_of(phantom, 1, {.top = 0.1, .bottom = 0.25})}, {.kv = 110});
  EXPECT_NEAR(found.beam.scatter, 1, 0.08);
  EXPECT_FALSE(found.is_kv_fitted);
  EXPECT_NEAR(found.scans.at(0).cylinder.wall_mm, 6, 1);
  EXPECT_NEAR(found.scans.at(0).cylinder.radius_mm, 100, 0.5);
  EXPECT_NEAR(water_error(found.beam, 200), 0, 0.01);
}

TEST(CalibrateBeam, RefusesWhatTheScansCannotTell) {
  const RecordedScan thin = scan_of(water_cylinder(90), 0);
  EXPECT_THAT([&] { fit({thin}, {.kv = 110}); }, is_refused_with("do not tell the grid's share"));
  EXPECT_NEAR(water_error(fit({thin}, {.kv = 110, .scatter = 0}).beam, 90), 0, 0.005);
  EXPECT_THAT([&] { fit({thin}, {.kv = 40, .scatter = 0}); }, is_refused_with("water"));

  const Phantom on_a_table = water_cylinder(200).add(Shape::cylinder({0, 104, 0}, {250, 4, 200}, kWaterPerMm));
  for (const Phantom& phantom : {Phantom{}, chest(200), shepp_logan(200), on_a_table}) {
    EXPECT_THAT([&] { fit({scan_of(phantom, 0)}, {.kv = 110}); }, is_refused_with("cylinder"));
  }
}

}  // namespace
}  // namespace conestream
