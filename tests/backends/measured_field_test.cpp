// Volumes are kept wherever every ray was measured, and say so if the object reaches further.
#include <gmock/gmock.h>

#include "tests/support/streaming.hpp"

namespace conestream::test {
namespace {

using ::testing::Contains;
using ::testing::Field;

class MeasuredFields : public StreamedScans {
 protected:
  MeasuredFields() { scanner.grid = Grid::centered({80, 80, 3}, {2.2, 2.2, 2.2}); }

  static Phantom rod(double radius, Vec3 center = {}) {
    return Phantom{}.add(Shape::cylinder(center, {radius, radius, 300}, kWaterPerMm));
  }

  Reconstruction scan(const conestream::Setup& setup, const Phantom& object) const {
    return reconstruct(setup, exact_frames(setup, object), GetParam());
  }

  /// The rod must be complete, and read as water all over.
  void expect_right(const conestream::Setup& setup, double radius, Vec3 center = {}) const {
    const Reconstruction result = scan(setup, rod(radius, center));
    EXPECT_EQ(result.status(), ScanStatus::complete);
    for (int angle = 0; angle < 360; angle += 45) {
      const Vec3 at = center + (radius - 10) * Vec3{std::cos(radians(angle)), std::sin(radians(angle)), 0};
      EXPECT_NEAR(mean_near(result.volume, at, 6) / kPerHu, 1000, 6) << angle;
    }
  }

  static void expect_object_in_gap(const Reconstruction& result) {
    EXPECT_EQ(result.status(), ScanStatus::degraded);
    EXPECT_THAT(result.findings.all(), Contains(Field(&Finding::code, "object_in_unmeasured_rays")));
  }

  /// Masked voxels are exactly 0, and a patch of reconstructed ones never is.
  static bool is_kept(const Volume& volume, Vec3 point) { return mean_near(volume, point, 2) != 0; }
};

TEST_P(MeasuredFields, AnArcThatCoversTheObjectButNotThePanel) {
  // The chord between the arc's ends passes 55 mm from the axis, on the side of -x.
  scanner.angles = even_angles(128, -5.25, 1.5);
  expect_right(scanner.setup(), 50);
  expect_right(scanner.setup(), 60, {12, 0, 0});
  const Reconstruction wide = scan(scanner.setup(), rod(70));
  expect_object_in_gap(wide);
  EXPECT_NEAR(mean_near(wide.volume, {}, 30) / kPerHu, 1000, 10);
  EXPECT_TRUE(is_kept(wide.volume, {-50, 0, 0}));
  EXPECT_FALSE(is_kept(wide.volume, {-61, 0, 0}));
  EXPECT_TRUE(is_kept(wide.volume, {75, 0, 0}));
  expect_object_in_gap(scan(scanner.setup(), rod(30).add(Shape::sphere({-68, 20, 0}, 3, kWaterPerMm))));
}

TEST_P(MeasuredFields, NoiseInAirIsNoObject) {
  scanner.angles = even_angles(128, 0, 1.5);
  scanner.detector.values = Values::intensity;
  for (const double offset : {0, 30}) {
    scanner.circle.offset_mm = {offset, 0};
    const Simulator simulator(scanner.setup(), rod(45), {.photons = 200});
    EXPECT_EQ(reconstruct(simulator.setup(), raw_frames(simulator), GetParam()).status(), ScanStatus::complete);
  }
}

TEST_P(MeasuredFields, AShortScanWithAShiftedPanel) {
  // The short side reaches 46 mm from the axis. Towards -y, every direction comes from the long side.
  scanner.angles = even_angles(150, -21.75, 1.5);
  scanner.circle.offset_mm = {-50, 0};
  expect_right(scanner.setup(), 42);
  const Reconstruction wide = scan(scanner.setup(), rod(55));
  expect_object_in_gap(wide);
  EXPECT_NEAR(mean_near(wide.volume, {}, 30) / kPerHu, 1000, 15);
  EXPECT_NE(is_kept(wide.volume, {0, -52, 0}), is_kept(wide.volume, {0, 52, 0}));
}

TEST_P(MeasuredFields, TwoShortArcsWithOppositeShifts) {
  scanner.angles = even_angles(145, 30, 1.5);
  scanner.circle.offset_mm = {90, 0};
  scanner.grid = Grid::centered({120, 120, 3}, {2.2, 2.2, 2.2});
  const auto setup = with_opposite_shifts(scanner);
  expect_right(setup, 110, {8, -6, 0});

  const auto frames = exact_frames(setup, rod(110));
  Reconstructor reconstructor(setup, GetParam(), Feed::live);
  std::vector<int> order = range(0, 290);
  std::erase_if(order, [](int view) { return view == 60 || view == 200 || view == 289; });
  std::ranges::shuffle(order, random);
  const Reconstruction lossy = stream(reconstructor, frames, order);
  EXPECT_THAT(lossy.findings.all(), ::testing::ElementsAre(Field(&Finding::code, "missing_views")));
  EXPECT_NEAR(mean_near(lossy.volume, {-80, 30, 0}, 10) / kPerHu, 1000, 6);
  expect_object_in_gap(stream(reconstructor, frames, range(0, 145)));
}

TEST_P(MeasuredFields, MeasuredAnglesMoveTheChord) {
  scanner.angles = even_angles(128, -5.25, 1.5);
  Scanner real = scanner;
  real.angles = even_angles(128, 174.75, 1.5);
  Reconstructor reconstructor(scanner.setup(), GetParam(), Feed::live);
  const auto scan_at = [&](double x) {
    return stream(reconstructor, exact_frames(real.setup(), rod(60, {x, 0, 0})), range(0, 128), real.angles);
  };
  expect_object_in_gap(scan_at(12));
  const Reconstruction inside = scan_at(-12);
  EXPECT_EQ(inside.status(), ScanStatus::complete);
  EXPECT_NEAR(mean_near(inside.volume, {-62, 0, 0}, 5) / kPerHu, 1000, 6);
  EXPECT_FALSE(is_kept(inside.volume, {61, 0, 0}));
}

TEST_P(MeasuredFields, TheMaskKeepsWhatEveryViewOfAStrayingCarmSees) {
  scanner.angles = even_angles(105, 0, 2);
  scanner.circle.roll_deg = 3;
  scanner.grid = Grid::centered({56, 56, 36}, {3, 3, 3});
  auto setup = scanner.setup();
  setup.geometry = {.poses = setup.geometry.poses};
  for (int view = 0; Pose& pose : setup.geometry.poses) {
    const Vec3 stray = 15 * std::cos(radians(2 * scanner.angles[view++])) * normalized(pose.source);
    pose.source = pose.source + stray;
    pose.center = pose.center + stray;
  }
  expect_right(setup, 70);
  for_each_voxel(scan(setup, rod(100)).volume, [&](Vec3 at, float value) {
    double inside = 100;  // In pixels from the nearest edge.
    for (const Pose& pose : setup.geometry.poses) {
      const auto [column, row] = pose.project(at, 120, 72);
      inside = std::min({inside, column, row, 119 - column, 71 - row});
    }
    if (inside > 0.3 || inside < -0.5) {
      ASSERT_EQ(value != 0, inside > 0) << at.x << ", " << at.y << ", " << at.z << ": " << inside;
    }
  });
}

RUN_ON_BOTH_BACKENDS(MeasuredFields);

}  // namespace
}  // namespace conestream::test
