#include "calib/water/water.hpp"

#include <gtest/gtest.h>

#include "tests/support/refusal.hpp"
#include "tests/support/simulated_scan.hpp"

namespace conestream {
namespace {

using test::is_refused_with;

WaterCalibration fit(const Phantom& phantom, bool polychromatic = true, double arc_deg = 360) {
  const auto setup = test::small_carm(256, 180, arc_deg);
  return calibrate_water(test::simulated_scan(setup, setup.geometry, phantom, {.polychromatic = polychromatic}));
}

/// By how much the calibration misjudges a thickness of water, as a share of it.
double thickness_error(const WaterCalibration& found, double thickness_mm) {
  const double measured = -std::log(polychromatic_transmission(kWaterPerMm * thickness_mm));
  return hardened(found.beam_hardening, measured) / found.water_per_mm / thickness_mm - 1;
}

TEST(CalibrateWater, StraightensWaterThinnerAndThickerThanTheCylinder) {
  const WaterCalibration found = fit(water_cylinder(200));
  EXPECT_GT(found.before.cupping, 50);
  EXPECT_NEAR(found.after.cupping, 0, 2);
  EXPECT_NEAR(found.diameter_mm, 200, 2);
  for (const double thickness_mm : {50, 100, 200})
    EXPECT_NEAR(thickness_error(found, thickness_mm), 0, 0.008) << thickness_mm;
  EXPECT_NEAR(thickness_error(found, 350), 0, 0.02);
}

TEST(CalibrateWater, AWallATableAndAPlaceOffCentreDoNotMatter) {
  Phantom phantom = water_cylinder(170);
  phantom.add(Shape::cylinder({}, {85, 85, 85}, 0.003)).add(Shape::cylinder({}, {80, 80, 85}, -0.003));
  phantom.add(Shape::cylinder({0, 88, 0}, {50, 3, 85}, 0.02));
  const WaterCalibration found = fit(phantom.moved({12, -8, 0}, {1, 0, 0}, 2), true, 200);
  EXPECT_NEAR(found.off_center_mm, std::hypot(12, 8), 1);
  EXPECT_NEAR(thickness_error(found, 150), 0, 0.005);
}

TEST(CalibrateWater, ABeamThatDoesNotHardenGetsNoPolynomial) {
  const WaterCalibration found = fit(water_cylinder(160).moved({3, 2, 0}), false);
  EXPECT_TRUE(found.beam_hardening.empty());
  EXPECT_NEAR(found.water_per_mm, kWaterPerMm, 0.002 * kWaterPerMm);
}

TEST(CalibrateWater, RefusesOtherObjects) {
  Phantom with_a_rod = water_cylinder(200).add(Shape::cylinder({40, 0, 0}, {12, 12, 80}, 0.01));
  EXPECT_THAT([] { fit({}); }, is_refused_with("no water cylinder"));
  EXPECT_THAT([] { fit(shepp_logan(200)); }, is_refused_with("round"));
  EXPECT_THAT([] { fit(water_cylinder(280)); }, is_refused_with("field of view"));
  EXPECT_THAT([&] { fit(with_a_rod); }, is_refused_with("not uniform"));
}

}  // namespace
}  // namespace conestream
