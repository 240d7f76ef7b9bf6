#include "stages/plan/scan_plan.hpp"

#include <random>

#include "stages/filter/ramp.hpp"
#include "tests/support/refusal.hpp"
#include "tests/support/scanner.hpp"

namespace conestream::test {
namespace {

auto planning(const conestream::Setup& setup) {
  return [setup] { return ScanPlan(setup).views(); };
}

bool is_short_scan(const std::vector<double>& angles) {
  return !std::ranges::all_of(Coverage(angles).holes(), &Coverage::Hole::bridged);
}

TEST(Coverage, SharesComeFromRealNeighbours) {
  std::vector<double> angles = even_angles(181, 0, 2);
  angles[50] += 1.5;
  const Coverage coverage(angles);
  EXPECT_DOUBLE_EQ(coverage.share(0) + coverage.share(180), 2);
  EXPECT_DOUBLE_EQ(coverage.share(49), 2.75);
  EXPECT_DOUBLE_EQ(coverage.share(51), 1.25);
}

TEST(Coverage, EveryTurnCountsAlike) {
  const Coverage coverage(even_angles(240, 0, 6));
  EXPECT_TRUE(coverage.holes().empty());
  for (const int view : {0, 60, 121, 239}) EXPECT_NEAR(coverage.share(view), 1.5, 1e-9);
}

TEST(Coverage, ASparseOrJitteredTurnIsNotAShortScan) {
  std::mt19937 random(1);
  for (const int views : {12, 36, 90, 720}) {
    std::vector<double> angles = even_angles(views, -100, 360.0 / views);
    for (double& angle : angles) angle += std::uniform_real_distribution(-0.24, 0.24)(random) * 360 / views;
    EXPECT_TRUE(Coverage(angles).holes().empty()) << views;
  }
  EXPECT_TRUE(is_short_scan(even_angles(340, 0, 1)));
  EXPECT_TRUE(is_short_scan(even_angles(11, 0, 20)));
}

TEST(Coverage, CountsTheDirectionsThatNeitherSideMeasured) {
  const Fan fan{-10, 10}, half_fan{-2, 10, true};
  EXPECT_EQ(shortfall_of({{200, 160}}, fan).worst, 0);
  EXPECT_NEAR(shortfall_of({{170, 190}}, fan).worst, 30, 3);
  EXPECT_EQ(shortfall_of({{170, 190}}, fan).on_axis, 10);
  EXPECT_NEAR(shortfall_of({{200, 160}, {95, 10}}, fan).worst, 10, 2.5);
  EXPECT_NEAR(shortfall_of({{185, 175}, {95, 6, true}}, fan).bridged, 6, 1.5);
  EXPECT_EQ(shortfall_of({{95, 30}}, fan).worst, 0);
  EXPECT_NEAR(shortfall_of({{95, 30}}, half_fan).worst, 33, 3);
  EXPECT_EQ(shortfall_of({{95, 30}}, half_fan).on_axis, 0);
}

TEST(ScanPlan, TheWeightsOfALinesTwoRaysAddUpToOne) {
  for (const auto& [views, offset] : {std::pair{100, 0.0}, {140, 3.0}, {180, -70.0}, {115, 30.0}}) {
    const ScanPlan plan(Scanner{.circle = {500, 750, {offset, 0}}, .angles = even_angles(views, 0, 2)}.setup());
    const auto weight = [&](double source, double fan) {
      return plan.plan_view(0, source, 1, plan.coverage())
          .weights.redundancy(static_cast<float>(std::tan(radians(fan))));
    };
    for (int view = 0; view < views; view += 3) {
      for (const double fan : {-7.0, -2.0, 0.0, 1.0, 6.0}) {
        EXPECT_NEAR(weight(2 * view, fan) + weight(opposite_angle(2 * view, fan), -fan), 1, 0.01)
            << view << ", " << fan;
      }
    }
  }
}

TEST(ScanPlan, AHalfFanStartsAtATenthOfTheWidth) {
  for (const double offset : {0.0, 0.4, -23.0, 25.0, -25.0}) {
    EXPECT_EQ(ScanPlan(Scanner{.circle = {500, 750, {offset, 0}}}.setup()).beam().fan.is_half, std::abs(offset) > 24);
  }
}

TEST(ScanPlan, OnlyViewsThatNeedItAreResampled) {
  const auto is_aligned = [](const Scanner& scanner) {
    return ScanPlan(scanner.setup()).virtual_detector(7, 21).rectification().aligned;
  };
  Scanner scanner{.circle = {500, 750, {3.3, -1.7}}};
  scanner.detector.orientation = {true, true, false};
  EXPECT_TRUE(is_aligned(scanner));
  scanner.circle.roll_deg = 0.01;
  EXPECT_FALSE(is_aligned(scanner));
}

TEST(ScanPlan, ResampledViewsAreRefinedWhereVoxelsWouldShowTheBlur) {
  const auto refinement = [](double roll_deg, double voxel_mm) {
    const Scanner scanner{.circle = {500, 750, {}, roll_deg},
                          .grid = Grid::centered({9, 9, 9}, voxel_mm * Vec3{1, 1, 1})};
    return 1 / ScanPlan(scanner.setup()).sampling().column_pitch;
  };
  EXPECT_GT(refinement(1, 1.3), 1);
  EXPECT_EQ(refinement(1, 2.2), 1);
  EXPECT_EQ(refinement(0, 1.3), 1);
}

TEST(ScanPlan, AThinSlabFiltersFewRows) {
  EXPECT_LE(ScanPlan(Scanner{.grid = Grid::centered({48, 48, 1}, {2, 2, 2})}.setup()).layout().rows, 8);
}

TEST(ScanPlan, BladesNarrowTheField) {
  const ScanPlan plan(Scanner{}.setup());
  std::vector<MeasuredView> straight, round;
  for (int view = 0; view < plan.views(); ++view) {
    round.push_back(straight.emplace_back(plan.measured_view(view, 3 * view)));
    straight.back().edges = {{1, 0, -29.5F}, {0, 1, -20.5F}};
    for (int angle = 0; angle < 360; angle += 10) {
      const auto x = static_cast<float>(std::cos(radians(angle))), y = static_cast<float>(std::sin(radians(angle)));
      round.back().edges.push_back({x, y, 30 - 59.5F * x - 35.5F * y});
    }
  }
  const ConvexBody box = plan.field().within(straight).body(), ball = plan.field().within(round).body();
  EXPECT_NEAR(box.width_mm(), 79.7, 0.2);
  EXPECT_TRUE(box.contains({0, 0, 19.8}) && box.contains({0, 0, -47}));
  EXPECT_FALSE(box.contains({0, 0, 20.2}));
  for (int angle = 0; angle < 360; angle += 7) {
    const Vec3 direction = rotated({std::cos(radians(3 * angle)), 0, std::sin(radians(3 * angle))}, {0, 0, 1}, angle);
    EXPECT_TRUE(ball.contains(39.2 * direction)) << angle;
    EXPECT_FALSE(ball.contains(40.3 * direction)) << angle;
  }
}

TEST(ScanPlan, TheMaskIsTheSameForAnyRunOfSlicesAndSkipsNoTileThatItKeeps) {
  const Scanner scanner{.circle = {500, 750, {30, 9}, 4},
                        .angles = even_angles(100, 0, 2),
                        .grid = Grid::centered({61, 50, 40}, {3.5, 3.5, 3.5})};
  const ScanPlan plan = ScanPlan(scanner.setup()).in_slabs(2);
  for (const Slab& slab : plan.slabs()) {
    for (int voxel = 0; voxel < 61 * 50 * 20; ++voxel) {
      const int i = voxel % 61, j = voxel / 61 % 50, k = voxel / 61 / 50;
      const bool is_kept = slab.finishing.kept_slices(i, j, {k, k}).contains(k);
      ASSERT_EQ(is_kept, slab.finishing.kept_slices(i, j).contains(k));
      ASSERT_EQ(is_kept, plan.field().body().contains(slab.grid.position(i, j, k)));
      ASSERT_TRUE(!is_kept || slab.finishing.keeps(i / 4 * 4, j / 4 * 4, k / 4 * 4, 4, 4, 4));
    }
  }
}

TEST(ScanPlan, NominalAnglesKeepACalibratedPose) {
  auto setup = Scanner{}.setup();
  setup.geometry.circle.reset();
  for (double& angle : setup.geometry.angles_deg) angle += 40;
  EXPECT_NEAR(ScanPlan(setup).source_angle(10, 70.5), 30.5, 1e-9);
}

TEST(ScanPlan, RefusesArcsThatCannotGiveARightVolume) {
  EXPECT_THAT(planning(Scanner{.angles = even_angles(180, 0, 1)}.setup()), is_refused_with("179.0", "180", "198.0"));
  EXPECT_THAT(planning(Scanner{.angles = even_angles(100, 0, 0.0628)}.setup()), is_refused_with("radians"));
  EXPECT_THAT(planning(Scanner{.angles = {0}}.setup()), is_refused_with("arc"));
  EXPECT_THAT(planning(Scanner{.circle = {500, 750, {60, 0}}, .angles = even_angles(171, 0, 1)}.setup()),
              is_refused_with("170.0", "360"));
  std::vector<double> gapped = even_angles(210, 0, 1);
  gapped.erase(gapped.begin() + 90, gapped.begin() + 115);
  EXPECT_THAT(planning(Scanner{.angles = gapped}.setup()), is_refused_with("gap of 25.0"));
}

TEST(ScanPlan, RefusesTrajectoriesFarFromACircleAboutZ) {
  const auto changed = [](const std::function<void(Pose&, int)>& change) {
    auto setup = Scanner{}.setup();
    setup.geometry = {.poses = setup.geometry.poses};
    for (int view = 0; Pose& pose : setup.geometry.poses) change(pose, view++);
    return planning(setup);
  };
  for (const double tilt : {31, 90}) {
    EXPECT_THAT(changed([=](Pose& pose, int) { pose = Orbit{.axis = {1, 0, 0}}.turned(pose, tilt); }),
                is_refused_with("circle about z", fmt::format("{:.1f} degrees", tilt)));
  }
  EXPECT_THAT(changed([](Pose& pose, int view) { pose.source.z += 2.0 * view; }), is_refused_with("best circle"));
  EXPECT_THAT(changed([](Pose& pose, int) { pose.source.x *= 1.6; }), is_refused_with("best circle"));
  EXPECT_THAT(changed([](Pose& pose, int view) { pose.source = {1.0 * view, -500, 0}; }), is_refused_with("one line"));
}

TEST(ScanPlan, RefusesAPanelOrAVolumeThatMissesTheAxis) {
  EXPECT_THAT(planning(Scanner{.circle = {500, 750, {125, 0}}}.setup()), is_refused_with("axis must project"));
  EXPECT_THAT(planning(Scanner{.circle = {0.5, 0.75}}.setup()), is_refused_with("in mm"));
  EXPECT_THAT(planning(Scanner{.grid = Grid::centered({9, 9, 9}, {1, 1, 1}, {0, 0, 99})}.setup()),
              is_refused_with("center_mm"));
}

TEST(Ramp, PadsToTwiceTheLengthAndKeepsItsDcTerm) {
  for (int columns = 4; columns < 9000; columns += 37) {
    EXPECT_GE(padded_length(columns), 2 * columns);
    EXPECT_LE(padded_length(columns), std::max(32.0, 2.5 * columns));
  }
  const std::vector<float> response = ramp_response(512, {Window::ram_lak});
  EXPECT_GT(response[0], 0);
  EXPECT_NEAR(512 * response[128], 0.25, 1e-4);
}

}  // namespace
}  // namespace conestream::test
