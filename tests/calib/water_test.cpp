#include "calib/water/water.hpp"

#include <gtest/gtest.h>

#include "tests/support/refusal.hpp"
#include "tests/support/simulated_scan.hpp"

namespace conestream {
namespace {

using test::is_refused_with;

WaterCalibration fit(const Phantom& phantom, bool polychromatic = true, double arc_deg = 360,
                     std::optional<double> diameter_mm = {}) {
  const auto setup = test::small_carm(256, 180, arc_deg);
  return calibrate_water(test::simulated_scan(setup, setup.geometry, phantom, {.polychromatic = polychromatic}),
                         diameter_mm);
}

/// By how much the calibration misjudges a thickness of water, as a share of it.
double thickness_error(const WaterCalibration& found, double thickness_mm) {
  const double measured = -std::log(polychromatic_transmission(kWaterPerMm * thickness_mm));
  conestream::Setup setup;
  found.apply_to(setup);
  return water_curve_of(setup.corrections)(static_cast<float>(measured)) / found.water_per_mm / thickness_mm - 1;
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

TEST(CalibrateWater, ACurveGoesOnStraightPastItsRangeEvenIfItStatesNone) {
  const WaterCalibration found = fit(water_cylinder(100));
  EXPECT_NEAR(thickness_error(found, 300), 0, 0.05);
  EXPECT_NEAR(water_curve_of({.beam_hardening = found.beam_hardening}).range, found.thickest_integral, 0.002);

  const WaterCurve stated = water_curve_of({.beam_hardening = {1, 0, 0.01}, .beam_hardening_range = 2});
  EXPECT_FLOAT_EQ(stated(1), 1.01F);
  EXPECT_FLOAT_EQ(stated(6), 2.08F + 4 * 1.12F);
  EXPECT_FLOAT_EQ(water_curve_of({.beam_hardening = {1, 0, 0.01}})(6), 8.16F);
}

TEST(CalibrateWater, TakesACylinderWiderThanTheField) {
  for (const double diameter_mm : {260, 320}) {
    const WaterCalibration found = fit(water_cylinder(diameter_mm).moved({9, -5, 0}), true, 210);
    EXPECT_NEAR(found.diameter_mm, diameter_mm, 0.01 * diameter_mm);
    EXPECT_NEAR(found.off_center_mm, std::hypot(9, 5), 0.3);
    for (const double thickness_mm : {150, 250})
      EXPECT_NEAR(thickness_error(found, thickness_mm), 0, 0.015) << diameter_mm;
  }
}

TEST(CalibrateWater, AStatedDiameterServesWhereTheShadowDoesNotTellIt) {
  const Phantom on_a_table = water_cylinder(400).add(Shape::cylinder({0, 204, 0}, {100, 3, 85}, 0.02));
  EXPECT_NEAR(thickness_error(fit(on_a_table, true, 360, 400), 350), 0, 0.01);
  EXPECT_THAT([&] { fit(on_a_table, true, 360, 200); }, is_refused_with("not 200 mm"));
}

TEST(CalibrateWater, RefusesOtherObjects) {
  Phantom with_a_rod = water_cylinder(200).add(Shape::cylinder({40, 0, 0}, {12, 12, 80}, 0.01));
  EXPECT_THAT([] { fit({}); }, is_refused_with("no water cylinder"));
  EXPECT_THAT([] { fit(shepp_logan(200)); }, is_refused_with("round"));
  EXPECT_THAT([] { fit(shepp_logan(400)); }, is_refused_with("round"));
  EXPECT_THAT([] { fit(chest(400)); }, is_refused_with("round"));
  EXPECT_THAT([&] { fit(with_a_rod); }, is_refused_with("not uniform"));
}

}  // namespace
}  // namespace conestream
