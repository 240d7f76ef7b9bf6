#include "calib/axis/axis.hpp"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <algorithm>
#include <atomic>
#include <cmath>

#include "calib/axis/axis_search.hpp"
#include "cpu/projection/half_planes.hpp"
#include "tests/support/refusal.hpp"
#include "tests/support/simulated_scan.hpp"

namespace conestream {
namespace {

using test::is_refused_with;
using test::kCarm;
using test::small_carm;

constexpr int kColumns = 192, kViews = 120;
constexpr double kPitchMm = 2;
constexpr Circle kCrooked{785, 1200, {4.7, 0}, -1.3};

Phantom placed(const Phantom& phantom) { return phantom.moved({9, -6, 4}, {1, 1, 0}, 4); }

AxisCalibration fit(const Phantom& phantom, double arc_deg, const Circle& truth = kCrooked,
                    Orientation orientation = {}) {
  return calibrate_axis(test::simulated_scan(small_carm(kColumns, kViews, arc_deg, truth, orientation),
                                             small_carm(kColumns, kViews, arc_deg, kCarm, orientation).geometry,
                                             phantom, {.flicker = 0.02, .polychromatic = true}));
}

void expect_found(const AxisCalibration& found, const Circle& truth = kCrooked, bool direction_confirmed = true) {
  EXPECT_NEAR(found.circle.offset_mm[0], truth.offset_mm[0], 0.1 * kPitchMm);
  EXPECT_NEAR(found.circle.roll_deg, truth.roll_deg, 0.1);
  EXPECT_EQ(found.direction_confirmed, direction_confirmed);
}

TEST(CalibrateAxis, EveryInstructionSetSumsTheChangesBetweenHalfPlanes) {
  // Bilinear interpolation of this is exact. The lines fill no whole number of vectors, and one is empty.
  const auto level = [](double x, double y) { return 30'000 + 7 * x * y - 90 * x; };
  Image<std::uint16_t> picture(70, 60);
  for (int pixel = 0; pixel < 70 * 60; ++pixel)
    picture.pixels[pixel] = std::lround(level(pixel % 70, std::div(pixel, 70).quot));
  const std::vector<cpu::HalfPlane> planes{{1, 0, 21}, {0.6F, 0.8F, 37}, {0, 1, 0}, {-1, 0, 5}, {0, -1, 33}};
  const auto sample = [&](const cpu::HalfPlane& plane, int number) {
    const double w = 1 + 0.002 * number;
    return level((35 + 0.7 * number * plane.cosine) / w, (30 + 0.7 * number * plane.sine) / w);
  };
  std::vector<float> weights(37), changes(planes.size());
  for (int index = 0; index < 37; ++index) weights[index] = 1.0F / (index + 1);
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    cpu::sum_changes(picture, {{35, 30, 1}, {0, 0, 0.002F}, {0.7F, 0, 0}, {0, 0.7F, 0}}, planes, weights, changes);
    for (std::size_t index = 0; index < planes.size(); ++index) {
      const cpu::HalfPlane &now = planes[index], &before = planes[(index + planes.size() - 1) % planes.size()];
      const int shared = std::min(now.samples, before.samples);
      double expected = 0;
      for (int number = 1; number <= shared; ++number) {
        const double fade = 1 - std::pow(number / (shared + 1.0), 4);
        expected += (sample(now, number) - sample(before, number)) * fade * fade / number;
      }
      EXPECT_NEAR(changes[index], expected, 0.05) << hwy::TargetName(target) << ", plane " << index;
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(CalibrateAxis, AFullTurnOnATransposedPanel) {
  expect_found(fit(placed(chest(210)), -360, kCrooked, {.transpose = true, .flip_rows = true}));
}

TEST(CalibrateAxis, AShortScanOfAPatientWiderThanThePanel) { expect_found(fit(placed(chest(340)), 200)); }

TEST(CalibrateAxis, AShortScanOfAHelixWithALargeRoll) {
  constexpr Circle kRolled{785, 1200, {-20.3, 0}, 6};
  expect_found(fit(placed(bead_phantom(180)), 200, kRolled), kRolled);
}

TEST(CalibrateAxis, AHalfFanThatTheConfigurationKnowsNothingOf) {
  constexpr Circle kHalfFan{785, 1200, {131.3, 0}, 0.7};
  expect_found(fit(placed(chest(330)), 360, kHalfFan), kHalfFan);
}

TEST(CalibrateAxis, AShortScanOfACylinderOffCentreIsNotTakenForBackwards) {
  expect_found(fit(placed(water_cylinder(200)), 200), kCrooked, false);
}

TEST(CalibrateAxis, ACentredCylinderLeavesTheDirectionOpen) {
  expect_found(fit(water_cylinder(120), 360), kCrooked, false);
}

TEST(CalibrateAxis, SaysWhenTheDirectionIsBackwards) {
  const RecordedScan scan =
      test::simulated_scan(small_carm(96, kViews, 200, kCrooked), small_carm(96, kViews, -200).geometry, chest(210));
  EXPECT_THAT([&] { calibrate_axis(scan); }, is_refused_with("backwards", "step_deg", "flip_columns"));
}

TEST(CalibrateAxis, ANearlyRoundObjectGetsOneVerdictWhicheverDirectionIsStated) {
  const Phantom phantom{{Shape::sphere({0, 0, -35}, 45, kWaterPerMm), Shape::sphere({0, 0, 35}, 55, kWaterPerMm),
                         Shape::sphere({70, 20, 30}, 9, kWaterPerMm)}};
  const auto find = [&](double arc_deg) {
    const RecordedScan scan =
        test::simulated_scan(small_carm(96, 70, 360, kCrooked), small_carm(96, 70, arc_deg).geometry, phantom);
    FacingScan facing(scan);
    return find_axis(facing, 0);
  };
  const AxisFinding right = find(360), wrong = find(-360);
  EXPECT_NEAR(right.direction_ratio * wrong.direction_ratio, 1, 1e-3);
  EXPECT_EQ(right.direction, Direction::as_stated) << right.direction_ratio;
  EXPECT_EQ(wrong.direction, Direction::reversed);
}

TEST(CalibrateAxis, ReadsNoFrameTwice) {
  RecordedScan scan = test::simulated_scan(small_carm(kColumns, kViews, 360, kCrooked),
                                           small_carm(kColumns, kViews, 360).geometry, chest(210));
  std::vector<std::atomic<int>> reads(kViews);
  scan.frame = [&reads, frame = scan.frame](int view) {
    ++reads[view];
    return frame(view);
  };
  expect_found(calibrate_axis(scan));
  EXPECT_TRUE(std::ranges::all_of(reads, [](const std::atomic<int>& count) { return count <= 1; }));
}

TEST(CalibrateAxis, AStepOfTheWrongSizeIsNamedAsACause) {
  const RecordedScan scan =
      test::simulated_scan(small_carm(96, kViews, 360, kCrooked), small_carm(96, kViews, 324).geometry, chest(210));
  EXPECT_THAT([&] { calibrate_axis(scan); }, is_refused_with(" step "));
}

TEST(CalibrateAxis, RefusesWhatCannotShowTheAxis) {
  EXPECT_THAT([] { fit({}, 360); }, is_refused_with("featureless"));
  EXPECT_THAT([] { fit({{Shape::sphere({}, 60, kWaterPerMm)}}, 360); }, is_refused_with("featureless"));
  EXPECT_THAT([] { fit(chest(210), 120); }, is_refused_with("180 degrees"));
}

}  // namespace
}  // namespace conestream
