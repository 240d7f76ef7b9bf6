#include <gmock/gmock.h>

#include "core/support/statistics.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/refinement.hpp"

namespace conestream::test {
namespace {

/// A limb in a small field, with voxels of 0.5 mm, as a C-arm has them.
Setup fine_scanner(bool states_beam = true) {
  const Scanner scanner{.detector = {.columns = 176, .rows = 40, .pixel_mm = {0.616, 0.616}},
                        .circle = {785, 1200},
                        .angles = even_angles(130, 0, 1.45),
                        .grid = Grid::centered({112, 112, 22}, {0.5, 0.5, 0.5})};
  auto setup = in_hounsfield(scanner.setup());
  setup.refine.enabled = true;
  if (states_beam) setup.beam = {.kv = {110}, .filtration = {{"Al", 3}, {"Cu", 0.1}}, .scatter = 0};
  return setup;
}

constexpr double kSpongyBoneHu = 700, kScrewRadius = 2.75;

/// Two screws along y in a slab of bone. Beside the first, at x = -8, is the canal.
struct Pedicle {
  double wall_mm = 2;  ///< Of bone between the first screw and the canal. Below 0 the screw stands in the canal.
  double gap_mm = 0;   ///< Of soft tissue around the second screw.
  Substance metal = Substance::titanium;

  Phantom phantom() const {
    const double canal = -8 + kScrewRadius + wall_mm + 4;
    Phantom limb;
    limb.parts = {Shape::cylinder({}, {32, 32, 100}, kWaterPerMm),
                  Shape::cylinder({}, {22, 18, 100}, per_mm_of(kSpongyBoneHu)).of(Substance::bone),
                  Shape::cylinder({canal, 0, 0}, {4, 9, 100}, kWaterPerMm),
                  Shape::rod({12, -12, 0}, {12, 12, 0}, kScrewRadius + gap_mm, Substance::water),
                  Shape::rod({12, -12, 0}, {12, 12, 0}, kScrewRadius, metal),
                  Shape::rod({-8, -12, 0}, {-8, 12, 0}, kScrewRadius, metal)};
    return limb;
  }
};

/// The mean along y, in the screws' plane, of the voxels whose middles lie between two values of x.
double mean_across(const Volume& volume, double from, double to) {
  double sum = 0, count = 0;
  for_each_voxel(volume, [&](Vec3 at, float value) {
    if (at.x < from || at.x > to || std::abs(at.y) > 3 || std::abs(at.z) > 0.6) return;
    sum += value;
    ++count;
  });
  return sum / count;
}

double streaks_in(const Volume& volume) {
  std::vector<double> values;
  for_each_voxel(volume, [&](Vec3 at, float value) {
    if (std::abs(at.z) < 3 && std::abs(at.y) > 20 && std::hypot(at.x, at.y) < 28) values.push_back(value);
  });
  return root_mean_square(values);
}

class WithMetal : public OnBothBackends {
 protected:
  BothVolumes scan(const Phantom& phantom) const { return refine(Simulator(fine_scanner(), phantom), GetParam()); }
};

TEST_P(WithMetal, ShowsAWallAndAGapThatAreThere) {
  const auto [quick, refined] = scan(Pedicle{.wall_mm = 2, .gap_mm = 1}.phantom());
  EXPECT_TRUE(has_finding(refined.findings, "metal"));
  EXPECT_LT(streaks_in(refined.volume), streaks_in(quick.volume) / 3);
  EXPECT_NEAR(mean_across(refined.volume, -4.5, -3.5), kSpongyBoneHu, 250) << "the wall";
  EXPECT_LT(mean_across(refined.volume, 15.2, 15.3), kSpongyBoneHu / 2) << "the gap";

  const double titanium = hounsfield_of(Shape::rod({}, {0, 0, 1}, 1, Substance::titanium).per_mm);
  EXPECT_NEAR(mean_across(refined.volume, -9, -7), titanium, 0.1 * titanium);
  double voxels = 0;
  for_each_voxel(refined.volume, [&](Vec3 at, float value) {
    if (at.x < 0 && std::abs(at.y) < 5) voxels += value > titanium / 2 ? 1 : 0;
  });
  EXPECT_NEAR(2 * std::sqrt(voxels * 0.125 / 10 / std::numbers::pi), 2 * kScrewRadius, 0.25);
}

TEST_P(WithMetal, InventsNeitherAWallNorAGap) {
  const Volume volume = scan(Pedicle{.wall_mm = -2}.phantom()).refined.volume;
  EXPECT_NEAR(mean_across(volume, -4.5, -3.5), 0, 250) << "the breach";
  EXPECT_GT(mean_across(volume, 15.2, 15.3), kSpongyBoneHu / 2);
  EXPECT_NEAR(mean_across(volume, 15.5, 16.5), kSpongyBoneHu, 250);
}

TEST_P(WithMetal, LessensStreaksWithoutAStatedBeam) {
  const Simulator simulator(fine_scanner(), Pedicle{.metal = Substance::steel}.phantom());
  auto setup = simulator.setup();
  setup.beam = {};
  const auto [quick, refined] = refine(setup, raw_frames(simulator), GetParam());
  EXPECT_LT(streaks_in(refined.volume), streaks_in(quick.volume) / 3);
}

TEST_P(WithMetal, TakesNoToothOrContrastAgentForMetal) {
  Phantom phantom;
  phantom.parts = {Shape::cylinder({}, {32, 32, 100}, kWaterPerMm),
                   Shape::cylinder({10, 0, 0}, {5, 5, 100}, per_mm_of(3000)).of(Substance::bone)};
  const Refinement refined = scan(phantom).refined;
  EXPECT_FALSE(has_finding(refined.findings, "metal"));
  EXPECT_NEAR(mean_near(refined.volume, {10, 0, 0}, 3), 3000, 200);
}

TEST_P(WithMetal, TakesNoPlasticAroundALightFillingForMetal) {
  constexpr double kPlasticPerMm = 0.03;
  Phantom tube;
  tube.parts = {Shape::cylinder({}, {24, 24, 100}, kPlasticPerMm), Shape::cylinder({}, {22, 22, 100}, 0.004)};
  auto setup = fine_scanner(false);
  setup.volume.water_per_mm.reset();
  const Refinement refined = refine(Simulator(setup, tube), GetParam()).refined;
  EXPECT_FALSE(has_finding(refined.findings, "metal"));
  EXPECT_NEAR(mean_near(refined.volume, {23, 0, 0}, 0.6), kPlasticPerMm, 0.1 * kPlasticPerMm);
}

TEST_P(WithMetal, TakesOutTheShadowsOfATablesRails) {
  Phantom body = wide_body();
  for (const double x : {-190, 190})
    body.parts.push_back(Shape::rod({x, 150, -300}, {x, 150, 300}, 8, Substance::steel));
  auto setup = in_hounsfield(coarse_carm().setup());
  setup.beam = {.kv = {110}, .filtration = {{"Al", 3}}, .scatter = 0};
  const Refinement refined = refine(Simulator(setup, body, {.photons = 1e7}), GetParam()).refined;
  EXPECT_TRUE(has_finding(refined.findings, "metal_beyond_field"));
  EXPECT_LT(worst_water_error(refined.volume), 45);
}

RUN_ON_BOTH_BACKENDS(WithMetal);

}  // namespace
}  // namespace conestream::test
