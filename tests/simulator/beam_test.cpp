#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "simulator/simulator.hpp"
#include "simulator/spine.hpp"
#include "stages/physics/spectrum.hpp"

namespace conestream {
namespace {

constexpr int kColumns = 65, kRows = 33;

Setup scanner(BeamSettings beam) {
  Setup setup{.detector = {.columns = kColumns, .rows = kRows, .pixel_mm = {6, 6}}, .beam = std::move(beam)};
  setup.geometry = circular_geometry({785, 1200}, even_angles(2, 0, 90), setup.detector);
  return setup;
}

double middle_of(const Simulator& simulator, int view = 0) {
  return simulator.signal(view).at(kColumns / 2, kRows / 2);
}

/// The line integral behind so many mm of each material.
double measured(const Spectrum& spectrum, const std::vector<Layer>& layers) {
  double passed = 0;
  for (std::size_t line = 0; const double share : spectrum.signal_shares()) {
    double integral = 0;
    for (const auto& [name, mm] : layers) integral += mm * Material::named(name).per_mm(spectrum.lines()[line].kev);
    passed += share * std::exp(-integral);
    ++line;
  }
  return -std::log(passed);
}

Shape ball(double radius_mm, Substance substance) {
  return Shape::sphere({}, radius_mm, natural_per_mm(substance)).of(substance);
}

TEST(Beam, EachSubstanceHardensEachViewsSpectrumInItsOwnWay) {
  const BeamSettings beam{.kv = {70, 125}, .filtration = {{"Al", 3}}, .scintillator = Layer{"CsI", 0.6}, .scatter = 0};
  Phantom body{.parts = {ball(120, Substance::fat), ball(70, Substance::water), ball(15, Substance::bone)}};
  const Simulator tissue(scanner(beam), body);
  // A sheet across the central ray, so that no edge is near.
  body.parts.push_back({Shape::Kind::cylinder,
                        {},
                        {Vec3{14, 0, 0}, {0, 0, 14}, {0, 1, 0}},
                        natural_per_mm(Substance::steel),
                        Substance::steel});
  for (const int view : {0, 1}) {
    EXPECT_NEAR(-std::log(middle_of(tissue, view)),
                measured(Spectrum(beam, beam.kv[view]), {{"fat", 100}, {"water", 110}, {"bone", 30}}), 0.005);
  }
  EXPECT_NEAR(-std::log(middle_of(Simulator(scanner(beam), body))),
              measured(Spectrum(beam), {{"fat", 100}, {"water", 110}, {"bone", 28}, {"steel", 2}}), 0.005);
}

TEST(Beam, AVoxelsSubstanceFollowsFromItsValue) {
  const BeamSettings beam{.kv = {100}, .filtration = {{"Al", 3}}, .scatter = 0};
  for (const auto& [name, substance] :
       {std::pair{"fat", Substance::fat}, {"bone", Substance::bone}, {"titanium", Substance::titanium}}) {
    const Volume block = Volume::zeros(Grid::centered({8, 8, 8}, {2, 2, 2}), PixelType::float32);
    std::ranges::fill(block.voxels<float>(), natural_per_mm(substance));
    EXPECT_NEAR(-std::log(middle_of(Simulator(scanner(beam), {.voxels = VoxelPhantom(block)}))),
                measured(Spectrum(beam), {{name, 16}}), 0.003)
        << name;
  }
}

TEST(Beam, AnOpaqueWireBetweenTwoPixelsCentresShadesItsShareOfOne) {
  const double pixel_mm = 6 * 785.0 / 1200;
  Shape wire = Shape::rod({pixel_mm / 4, 0, -50}, {pixel_mm / 4, 0, 50}, pixel_mm / 8, Substance::steel);
  wire.per_mm = 100;
  const Simulator simulator(scanner({.kv = {100}, .filtration = {{"Al", 3}}, .scatter = 0}), {{wire}});
  EXPECT_EQ(simulator.line_integrals(0).at(kColumns / 2, kRows / 2), 0);
  EXPECT_NEAR(middle_of(simulator), 0.75, 1e-3);
}

TEST(Beam, AGridPassesItsShareOfTheScatterAndBladesLessenIt) {
  const auto behind_water = [](double share, Exposure exposure = {}) {
    return middle_of(Simulator(scanner({.kv = {110}, .filtration = {{"Al", 3}}, .scatter = share}), water_cylinder(240),
                               std::move(exposure)));
  };
  const double primary = behind_water(0), scatter = behind_water(1) - primary;
  EXPECT_GT(scatter, 0.2 * primary);
  EXPECT_LT(scatter, 2 * primary);
  EXPECT_NEAR(behind_water(0.25) - primary, scatter / 4, 1e-3 * scatter);
  EXPECT_NEAR(behind_water(1, {.collimator = {.top = 0.25, .bottom = 0.25}}) - primary, 0.55 * scatter, 0.1 * scatter);
}

TEST(Spine, OneScrewBreachesItsPedicleByTwoMillimetres) {
  const Phantom bones = spine(), with_screws = spine_with_screws();
  const std::vector<TrueImplant> implants = spine_implants();
  ASSERT_EQ(implants.size(), 8);
  for (const int index : {2, 3}) {
    const auto [head, tip] = implants[index].ends;
    const Vec3 axis = normalized(tip - head), inwards = (index == 2 ? 1 : -1) * cross({0, 0, 1}, axis);
    double beyond_bone_mm = 0;
    for (int step = 0; step < 600; ++step) {
      const Vec3 point = head + 28 * axis + 0.01 * step * inwards;
      if (hounsfield_of(with_screws.attenuation_at(point)) > 10'000 && hounsfield_of(bones.attenuation_at(point)) < 100)
        beyond_bone_mm += 0.01;
    }
    EXPECT_NEAR(beyond_bone_mm, index == 3 ? 2 : 0, 0.03);
  }
}

TEST(Spine, SamplingAGridAgreesWithEachPoint) {
  const Phantom phantom = spine_with_screws().moved({3, 1, 2}, {1, 2, 3}, 10);
  const Grid grid = Grid::centered({30, 30, 5}, {4.1, 4.1, 13}, {0, 40, 0});
  const Volume volume = phantom.sampled(grid);
  for (int at = 0; at < 30 * 30 * 5; ++at) {
    const int i = at % 30, j = at / 30 % 30, k = at / 900;
    ASSERT_NEAR(volume.voxels<float>()[at], phantom.attenuation_at(grid.position(i, j, k)), 1e-6);
  }
}

TEST(Motion, SpansItsSizeAboutThePhantomsPlace) {
  const std::vector<Pose> still(200, scanner({}).geometry.poses[0]), moving = with_motion(still, 4);
  std::vector<double> heights;
  for (const Pose& pose : moving) {
    EXPECT_NEAR(norm(pose.center - pose.source), 1200, 1e-9);
    heights.push_back((pose.source + 785.0 / 1200 * (pose.center - pose.source)).z);  // Of the isocentre.
  }
  EXPECT_NEAR(std::ranges::max(heights) - std::ranges::min(heights), 4, 0.2);
  EXPECT_NEAR(std::reduce(heights.begin(), heights.end()) / 200, 0, 0.1);
}

}  // namespace
}  // namespace conestream
