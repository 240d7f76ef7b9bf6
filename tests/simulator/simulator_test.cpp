#include "simulator/simulator.hpp"

#include <gtest/gtest.h>

#include <cmath>

namespace conestream {
namespace {

Setup scanner(Orientation orientation = {}, double offset_mm = 0) {
  Setup setup{.detector = {.columns = 97, .rows = 81, .pixel_mm = {4, 4}, .orientation = orientation}};
  setup.geometry = circular_geometry({785, 1200, {offset_mm, 0}}, even_angles(12, 0, 30), setup.detector);
  setup.volume.grid = Grid::centered({100, 100, 100}, {5, 5, 5});
  return setup;
}

double marched(const Phantom& phantom, Vec3 from, Vec3 to) {
  constexpr int kSteps = 20'000;
  double sum = 0;
  for (int step = 0; step < kSteps; ++step) {
    sum += phantom.attenuation_at(from + (0.45 + 0.4 * (step + 0.5) / kSteps) * (to - from));
  }
  return sum * 0.4 * norm(to - from) / kSteps;
}

TEST(Phantom, LineIntegralsAgreeWithTheAttenuationAlongTheRay) {
  const Noise noise(3);
  int draw = 0;
  for (const std::string& name : phantom_names()) {
    for (const bool tilted : {false, true}) {
      const Phantom phantom = phantom_named(name, 200).moved({3, -2, 0}, {1, 1, 0}, tilted ? 20 : 0);
      const Pose pose = scanner({.transpose = !tilted}).geometry.poses[draw % 12];
      const Image<float> integrals = phantom.project(pose, 97, 81);
      for (int ray = 0; ray < (phantom.parts.empty() ? 8 : 2); ++ray) {
        const int column = 8 + 80 * noise.uniform(draw++), row = 81 * noise.uniform(draw++);
        EXPECT_NEAR(integrals.at(column, row), marched(phantom, pose.source, pose.pixel(column, row, 97, 81)), 5e-3)
            << name;
      }
    }
  }
}

TEST(Phantom, ASmallFarBallAndARayAlongACylinderAreExact) {
  const Pose pose = scanner().geometry.poses[0];
  EXPECT_NEAR(Phantom{{Shape::sphere({0.03, 0, 0}, 0.05, 1)}}.project(pose, 97, 81).at(48, 40), 0.08, 1e-6);
  const Shape along_beam{Shape::Kind::cylinder, {}, {Vec3{5, 0, 0}, {0, 0, 5}, {0, 30, 0}}, 1};
  EXPECT_NEAR(Phantom{{along_beam}}.project(pose, 97, 81).at(48, 40), 60, 1e-3);
}

TEST(Phantom, TheChestHasItsNoduleAndNothingThinnerThanAir) {
  const Phantom phantom = chest(200);
  EXPECT_NEAR(phantom.attenuation_at(chest_nodule(200)), 1.04 * kWaterPerMm, 1e-9);
  const Noise noise(1);
  for (int draw = 0; draw < 300'000; draw += 3) {
    const Vec3 point =
        200 * Vec3{noise.uniform(draw) - 0.5, noise.uniform(draw + 1) - 0.5, noise.uniform(draw + 2) - 0.5};
    ASSERT_GT(phantom.attenuation_at(point), -1e-9);
  }
}

TEST(Phantom, AHalfFanTakesALargerOne) {
  EXPECT_NEAR(phantom_size_for(scanner()), 0.85 * 248.0, 0.5);
  EXPECT_GT(phantom_size_for(scanner({}, 150)), 350);
}

TEST(Simulator, FramesHoldTheLineIntegralsWithPhotonNoise) {
  const Simulator simulator(scanner(), water_cylinder(150), {.photons = 10'000, .read_noise = 0, .flicker = 0.05});
  const FlatField& panel = simulator.setup().detector.flat_field;
  const Image<float> counts = to_image(simulator.frame(5)), integrals = simulator.line_integrals(5);
  double sum = 0, squares = 0;
  for (std::size_t pixel = 0; pixel < counts.pixels.size(); ++pixel) {
    const double dark = panel.dark.pixels[pixel];
    const double signal = (panel.flat.pixels[pixel] - dark) * simulator.dose(5) * std::exp(-integrals.pixels[pixel]);
    const double deviate = (counts.pixels[pixel] - dark - signal) / std::sqrt(signal * 40'000 / 10'000);
    sum += deviate;
    squares += deviate * deviate;
  }
  EXPECT_NE(simulator.dose(5), simulator.dose(6));
  EXPECT_NEAR(sum / counts.pixels.size(), 0, 0.04);
  EXPECT_NEAR(squares / counts.pixels.size(), 1, 0.05);
}

TEST(Simulator, AFrameDependsOnlyOnItsIndexAndTheSeed) {
  const auto flat = [](int index, std::uint64_t seed) {
    return to_image(Simulator(scanner(), {}, {.gain_spread = 0, .seed = seed}).flat(index)).pixels;
  };
  EXPECT_EQ(flat(1, 7), flat(1, 7));
  EXPECT_NE(flat(1, 7), flat(2, 7));
  EXPECT_NE(flat(1, 7), flat(1, 8));
}

TEST(Simulator, DefectsShowInFramesAndInTheMap) {
  const Simulator simulator(scanner(), {}, {.defects = {{3, 4, Defect::Kind::dead}, {5, 6, Defect::Kind::stuck}}});
  const Image<float> flat = to_image(simulator.flat(0));
  EXPECT_LT(flat.at(3, 4), 1200);
  EXPECT_EQ(flat.at(5, 6), 65535);
  EXPECT_TRUE(simulator.setup().detector.bad_pixels.at(3, 4));
  EXPECT_FALSE(simulator.setup().detector.bad_pixels.at(4, 3));
}

TEST(Simulator, SwayMovesThePosesByAboutItsSize) {
  const Geometry ideal = scanner().geometry, swaying = with_sway(ideal, 2);
  double farthest = 0;
  for (int view = 0; view < ideal.views(); ++view) {
    farthest = std::max(farthest, norm(swaying.poses[view].center - ideal.poses[view].center));
  }
  EXPECT_NEAR(farthest, 2.5, 0.6);
  EXPECT_FALSE(swaying.circle);
}

/// The rim at 90% of the radius less the middle, in HU, of a 200 mm water cylinder, by the inverse Abel transform.
double cupping(const std::vector<double>& polynomial) {
  const auto measured = [&](double s) {
    const double p = -std::log(polychromatic_transmission(2 * kWaterPerMm * std::sqrt(std::max(1e4 - s * s, 0.0))));
    double sum = 0;
    for (std::size_t term = 0; term < polynomial.size(); ++term) sum += polynomial[term] * std::pow(p, term + 1);
    return sum;
  };
  const auto attenuation = [&](double radius) {
    constexpr int kSteps = 2000;
    const double step = std::sqrt(1e4 - radius * radius) / kSteps;
    double sum = 0;
    for (int i = 0; i < kSteps; ++i) {
      sum +=
          (measured(std::hypot(radius, i * step)) - measured(std::hypot(radius, (i + 1) * step))) / ((i + 0.5) * step);
    }
    return sum / std::numbers::pi;
  };
  return 1000 * (attenuation(90) - attenuation(0)) / kWaterPerMm;
}

TEST(Spectrum, CupsWaterUntilThePolynomialIsApplied) {
  EXPECT_GT(cupping({1}), 70);
  EXPECT_NEAR(cupping(water_polynomial()), 0, 2);
}

}  // namespace
}  // namespace conestream
