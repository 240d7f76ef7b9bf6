#include <gmock/gmock.h>

#include "core/error.hpp"
#include "core/support/statistics.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/refinement.hpp"

namespace conestream::test {
namespace {

class Refining : public OnBothBackends {
 protected:
  BothVolumes of_exact_views(const conestream::Setup& setup, const Phantom& phantom = wide_body()) const {
    return refine(setup, exact_frames(setup, phantom), GetParam());
  }

  Simulator with_beam(BeamSettings beam, Exposure exposure = {.photons = 0, .read_noise = 0}) const {
    auto setup = in_hounsfield(coarse_carm().setup());
    setup.beam = std::move(beam);
    exposure.backend = GetParam();
    return {setup, wide_body(), exposure};
  }
};

constexpr double kBoneHu = 1515;

TEST_P(Refining, FindsTheBodyBeyondTheField) {
  const auto [quick, refined] = of_exact_views(in_hounsfield(coarse_carm().setup()));
  EXPECT_LT(worst_water_error(refined.volume), 8);
  EXPECT_NEAR(mean_near(refined.volume, {0, 50, 0}, 10), kBoneHu, 15);
  EXPECT_NEAR(mean_near(refined.volume, {-50, -40, 0}, 8), -1000, 15);
  EXPECT_EQ(refined.volume.voxels<float>().front(), -1000) << "a corner is outside the field";
  EXPECT_NEAR(mean_near(refined.wide, {155, -8, 0}, 10), 0, 80);
  EXPECT_NEAR(mean_near(refined.wide, {-185, -8, 0}, 10), -1000, 80);
  EXPECT_TRUE(has_finding(quick.findings, "truncated_rows"));
  EXPECT_FALSE(has_finding(refined.findings, "truncated_rows"));
  EXPECT_EQ(refined.findings.status(), ScanStatus::complete);
}

TEST_P(Refining, TakesTheMaterialFromTheObject) {
  constexpr double kRockPerMm = 0.9, kScale = 0.02;
  Scanner scanner = coarse_carm();
  scanner.detector.pixel_mm = {4 * kScale, 4 * kScale};
  scanner.circle = {785 * kScale, 1200 * kScale};
  scanner.grid = Grid::centered({96, 96, 8}, kScale * Vec3{2.6, 2.6, 2.6});
  Volume volume = of_exact_views(scanner.setup(), wide_body(kRockPerMm).scaled(kScale)).refined.volume;
  volume.grid = coarse_carm().grid;
  EXPECT_LT(worst_water_error(volume, kRockPerMm), 0.01 * kRockPerMm);
}

/// Few rows and one slice, for what does not depend on the cone. Its field is `scale` times as wide as the C-arm's.
Scanner fan_beam(double scale = 1, int rows = 4) {
  Scanner scanner = coarse_carm();
  scanner.detector.rows = rows;
  scanner.detector.pixel_mm = {4 * scale, 4 * scale};
  scanner.grid = Grid::centered({96, 96, 1}, scale * Vec3{2.6, 2.6, 2.6});
  return scanner;
}

TEST_P(Refining, HoldsTheLevelOfASmallFieldAndSaysThatItIsInDoubt) {
  const Refinement refined = of_exact_views(in_hounsfield(fan_beam(0.45).setup())).refined;
  EXPECT_NEAR(mean_near(refined.volume, {}, 25), 0, 100);
  EXPECT_THAT(refined.findings.warnings(), testing::Contains(testing::HasSubstr("no view sees air")));
}

TEST_P(Refining, TakesNoFoamForWater) {
  const Volume volume = of_exact_views(in_hounsfield(fan_beam().setup()), wide_body(kWaterPerMm / 10)).refined.volume;
  EXPECT_LT(worst_water_error(volume, -900), 1.5);
}

TEST_P(Refining, ServesAPanelOfTwoRows) {
  const Volume volume = of_exact_views(in_hounsfield(fan_beam(1, 2).setup())).refined.volume;
  EXPECT_LT(worst_water_error(volume), 10);
  EXPECT_NEAR(mean_near(volume, {0, 50, 0}, 10), kBoneHu, 20);
}

TEST_P(Refining, TakesNoLegBeyondTheFieldForMetal) {
  Scanner scanner = fan_beam();
  scanner.angles = even_angles(202, -100, 1);
  Phantom legs;
  for (const double x : {0, 190}) {
    legs.parts.push_back(Shape::cylinder({x, 0, 0}, {65, 65, 300}, kWaterPerMm));
    legs.parts.push_back(Shape::cylinder({x, 0, 0}, {17, 17, 300}, per_mm_of(1700)));
  }
  const Refinement refined = of_exact_views(in_hounsfield(scanner.setup()), legs).refined;
  EXPECT_FALSE(has_finding(refined.findings, "metal_beyond_field"));
  EXPECT_NEAR(mean_near(refined.volume, {45, 0, 0}, 10), 0, 10);
}

TEST_P(Refining, TakesNoBoneForMetalInASoftBeamThatIsNotStated) {
  constexpr double kWaterAt30Kev = 0.038, kBoneAt30Kev = 0.25;
  Phantom mouse;
  mouse.parts = {Shape::cylinder({}, {15, 11, 30}, kWaterAt30Kev),
                 Shape::cylinder({0, 4, 0}, {2, 2, 30}, kBoneAt30Kev)};
  const Refinement refined = of_exact_views(fan_beam(0.1).setup(), mouse).refined;
  EXPECT_FALSE(has_finding(refined.findings, "metal"));
  EXPECT_NEAR(mean_near(refined.volume, {0, 4, 0}, 1), kBoneAt30Kev, 0.02 * kBoneAt30Kev);
}

TEST_P(Refining, ServesAnArcOfHalfATurn) {
  Scanner scanner = coarse_carm();
  scanner.angles = even_angles(92, -91, 2);
  const auto [quick, refined] = of_exact_views(in_hounsfield(scanner.setup()));
  EXPECT_EQ(quick.status(), ScanStatus::degraded);
  EXPECT_EQ(refined.findings.status(), ScanStatus::complete);
  EXPECT_LT(worst_water_error(refined.volume), 12);
}

TEST_P(Refining, ServesAHalfFanOnATransposedPanel) {
  Scanner scanner = coarse_carm();
  scanner.detector = {.columns = 20, .rows = 60, .pixel_mm = {4, 4}, .values = Values::line_integrals};
  scanner.detector.orientation.transpose = true;
  scanner.circle.offset_mm[0] = 72;
  scanner.angles = even_angles(150, 0, 2.4);
  EXPECT_LT(worst_water_error(of_exact_views(in_hounsfield(scanner.setup())).refined.volume), 8);
}

TEST_P(Refining, ServesATiltedOrbit) {
  Scanner scanner = coarse_carm();
  scanner.detector.rows = 36;
  auto setup = in_hounsfield(scanner.setup());
  setup.geometry = {.poses = setup.geometry.poses};
  for (Pose& pose : setup.geometry.poses) {
    for (Vec3* const part : {&pose.source, &pose.center, &pose.column_step, &pose.row_step}) {
      *part = rotated(*part, {1, 0, 0}, radians(15));
    }
  }
  const auto [quick, refined] = of_exact_views(setup);
  EXPECT_TRUE(has_finding(quick.findings, "approximate_orbit"));
  EXPECT_EQ(refined.findings.status(), ScanStatus::complete);
  EXPECT_LT(worst_water_error(refined.volume), 12);
}

TEST_P(Refining, GivesASmallRegionTheSameValues) {
  Scanner scanner = coarse_carm();
  scanner.grid = Grid::centered({40, 40, 1}, {1.3, 1.3, 3}, {20, 40, 0});
  const Volume volume = of_exact_views(in_hounsfield(scanner.setup())).refined.volume;
  EXPECT_NEAR(mean_near(volume, {2, 48, 0}, 7), kBoneHu, 15);
  EXPECT_NEAR(mean_near(volume, {35, 25, 0}, 8), 0, 8);
}

TEST_P(Refining, ReadsNothingBehindTheCollimator) {
  const Exposure exposure{.photons = 0, .read_noise = 0, .collimator = {.left = 0.07, .right = 0.07, .top = 0.15}};
  auto setup = in_hounsfield(coarse_carm().setup());
  setup.detector.open_field = Rectangle{8, 5, 80, 15};
  const Volume volume = refine(Simulator(setup, wide_body(), exposure), GetParam()).refined.volume;
  EXPECT_LT(worst_water_error(volume), 15);
  EXPECT_EQ(mean_near(volume, {115, 0, 0}, 4), -1000);
}

TEST_P(Refining, TakesOutScatterAndHardening) {
  const auto [quick, refined] =
      refine(with_beam({.kv = {110}, .filtration = {{"Al", 3}}, .scatter = 0.25}), GetParam());
  EXPECT_GT(worst_water_error(quick.volume), 40);
  EXPECT_LT(worst_water_error(refined.volume), 15);
  EXPECT_NEAR(mean_near(refined.volume, {0, 50, 0}, 10), kBoneHu, 80);
  EXPECT_GT(refined.facts.scatter_to_primary.value_or(0), 0.05);
}

TEST_P(Refining, FollowsTheVoltageOfEachView) {
  BeamSettings beam{.filtration = {{"Al", 4}}, .scintillator = Layer{"CsI", 0.6}, .scatter = 0};
  for (const double angle : coarse_carm().angles) beam.kv.push_back(105 - 20 * std::cos(radians(2 * angle)));
  const Volume volume = refine(with_beam(beam), GetParam()).refined.volume;
  EXPECT_LT(worst_water_error(volume), 10);
  EXPECT_NEAR(mean_near(volume, {0, 50, 0}, 10), kBoneHu, 25);
}

TEST_P(Refining, SettlesWithASoftBeam) {
  constexpr double kScale = 0.1;
  Scanner scanner = coarse_carm();
  scanner.detector.pixel_mm = {5.8 * kScale, 5.8 * kScale};
  scanner.circle = {785 * kScale, 1200 * kScale};
  scanner.grid = Grid::centered({96, 96, 8}, kScale * Vec3{3.8, 3.8, 3.8});
  auto setup = in_hounsfield(scanner.setup());
  setup.beam = {.kv = {45}, .filtration = {{"Al", 1}}, .scatter = 0};
  const Simulator mouse(setup, wide_body().scaled(kScale), {.photons = 0, .read_noise = 0});
  Volume volume = refine(mouse, GetParam()).refined.volume;
  volume.grid = Grid::centered({96, 96, 8}, {3.8, 3.8, 3.8});
  EXPECT_LT(worst_water_error(volume), 25);
  EXPECT_NEAR(mean_near(volume, {0, 50, 0}, 10), kBoneHu, 50);
}

TEST_P(Refining, HalvesTheNoiseAndKeepsEdgesAndFaintLesions) {
  Scanner scanner{.detector = {.columns = 112, .rows = 30, .pixel_mm = {1.5, 1.5}},
                  .angles = even_angles(160, 0, 2.25),
                  .grid = Grid::centered({96, 96, 16}, {1, 1, 1})};
  Phantom phantom;
  phantom.add(Shape::cylinder({}, {42, 42, 100}, kWaterPerMm)).add(Shape::cylinder({}, {8, 8, 100}, kWaterPerMm));
  const std::vector<Vec3> lesions{{28, 0, 0}, {-28, 0, 0}, {0, 28, 0}, {0, -28, 0}, {20, 20, 0}, {-20, -20, 0}};
  for (const Vec3 at : lesions) phantom.add(Shape::sphere(at, 4, 30 * kPerHu));
  auto setup = in_hounsfield(scanner.setup());
  setup.refine = {.enabled = true, .iterate = true};
  const auto [quick, refined] = refine(Simulator(setup, phantom, {.photons = 20'000}), GetParam());

  const auto error_between = [](const Volume& volume, double inner, double outer) {
    std::vector<double> errors;
    for_each_voxel(volume, [&](Vec3 at, float value) {
      const double radius = std::hypot(at.x, at.y);
      if (radius > inner && radius < outer) errors.push_back(value - (radius < 8 ? 1000.0 : 0.0));
    });
    return root_mean_square(errors);
  };
  EXPECT_LT(error_between(refined.volume, 13, 20), error_between(quick.volume, 13, 20) / 2);
  EXPECT_LT(error_between(refined.volume, 5, 11), error_between(quick.volume, 5, 11));
  double contrast = 0;
  for (const Vec3 at : lesions) contrast += mean_near(refined.volume, at, 2.5) / lesions.size();
  EXPECT_NEAR(contrast, 30, 6);
}

TEST_P(Refining, FillsInBetweenFewViews) {
  Scanner scanner = coarse_carm();
  scanner.angles = even_angles(26, -100, 8.2);
  const auto [quick, refined] = of_exact_views(in_hounsfield(scanner.setup()));
  const auto streaks = [](const Volume& volume) {
    std::vector<double> values;
    for_each_voxel(volume, [&](Vec3 at, float value) {
      if (norm(at - Vec3{55, -10, 0}) < 40) values.push_back(value);
    });
    return root_mean_square(values);
  };
  EXPECT_LT(streaks(refined.volume), streaks(quick.volume) / 2);
}

TEST_P(Refining, CanBeCancelledAndThenRepeatsItself) {
  Scanner scanner = coarse_carm();
  scanner.detector.rows = 4;
  scanner.grid = Grid::centered({96, 96, 2}, {2.6, 2.6, 2.6});
  const auto setup = in_hounsfield(scanner.setup());
  const Reconstruction quick = reconstruct(setup, exact_frames(setup, wide_body()), GetParam());
  Refiner refiner(GetParam());
  const auto cancel = [](double share, std::string_view) {
    if (share > 0.15) throw Error("cancelled");
  };
  EXPECT_THROW(refiner.refine(*quick.to_refine, cancel), Error);
  std::vector<double> shares;
  const Refinement first =
      refiner.refine(*quick.to_refine, [&](double share, std::string_view) { shares.push_back(share); });
  EXPECT_TRUE(std::ranges::is_sorted(shares));
  EXPECT_GT(shares.size(), 10);
  EXPECT_LE(shares.back(), 1);
  EXPECT_LT(worst_water_error(first.volume), 10);
  EXPECT_EQ(largest_difference(first.volume.voxels<float>(), refiner.refine(*quick.to_refine).volume.voxels<float>()),
            0);
}

RUN_ON_BOTH_BACKENDS(Refining);

}  // namespace
}  // namespace conestream::test
