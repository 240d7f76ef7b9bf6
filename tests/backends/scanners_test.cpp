// Whole reconstructions of analytic phantoms, against the truth.
#include "stages/plan/orbit.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/scanner.hpp"

namespace conestream::test {
namespace {

class Scanners : public OnBothBackends {
 protected:
  Volume scan(const conestream::Setup& setup, const Phantom& phantom) const {
    return reconstruct(setup, exact_frames(setup, phantom), GetParam()).volume;
  }

  void expect_right(const conestream::Setup& setup, double scale = 1, double tolerance_hu = 6) const {
    const Phantom phantom = ball_with_beads(scale);
    const Volume volume = scan(setup, phantom);
    for (const Vec3 at : {Vec3{}, {28, -6, 0}, {-28, 0, 0}, {4, 28, 0}, {-8, -28, 0}}) {
      EXPECT_NEAR(scale * mean_near(volume, scale * at, 5 * scale) / kPerHu, 1000, tolerance_hu)
          << at.x << ", " << at.y;
    }
    for (const Shape& bead : std::span(phantom.shapes).subspan(1)) {
      Vec3 moment;
      double mass = 0;
      for_each_voxel(volume, [&](Vec3 at, float value) {
        const double excess =
            norm(at - bead.center) < 10 * scale ? std::max(value * scale - 1.25 * kWaterPerMm, 0.0) : 0;
        moment = moment + excess * at, mass += excess;
      });
      EXPECT_LT(norm(moment / mass - bead.center), 0.15 * scale);
    }
  }

  Scanner scanner;
};

TEST_P(Scanners, ArcsOfEveryLengthInEitherDirection) {
  for (const int views : {101, 140, 177, 180, 181, 215, 360}) {
    SCOPED_TRACE(views);
    scanner.angles = even_angles(views, 290, views % 2 == 0 ? 2 : -2);
    expect_right(scanner.setup());
  }
}

TEST_P(Scanners, UnevenStepsAndAGapThatOppositeViewsFill) {
  scanner.angles = even_angles(150, 0, 1);
  for (const double angle : even_angles(45, 180, 4)) scanner.angles.push_back(angle);
  expect_right(scanner.setup());
}

TEST_P(Scanners, ManyTurnsAndManyHoles) {
  scanner.angles = even_angles(240, 0, 6);
  expect_right(scanner.setup());
  for (int view = 0; double& angle : scanner.angles) angle += 0.01 * (view++ % 7);
  expect_right(scanner.setup());
  scanner.angles = even_angles(360, 0, 1);
  std::erase_if(scanner.angles, [](double angle) { return std::fmod(angle, 45) > 38.5 && angle < 280; });
  expect_right(scanner.setup());
}

TEST_P(Scanners, ALargeRollMasksNothingThatIsSeen) {
  scanner.circle.roll_deg = 25;
  expect_right(scanner.setup());
}

TEST_P(Scanners, HalfFansRolledAndTransposed) {
  scanner.circle = {500, 750, {-90, 0}, 1.5};
  expect_right(scanner.setup());
  scanner.circle.offset_mm = {90, 0};
  scanner.detector = {72, 120, {2, 2}, Values::line_integrals};
  scanner.detector.orientation = {.transpose = true, .flip_rows = true};
  expect_right(scanner.setup());
}

TEST_P(Scanners, AnOrbitThatIsTiltedAndOffCentre) {
  for (const auto& [views, offset] : {std::pair{70, 0.0}, {120, 0.0}, {120, 80.0}}) {
    scanner.angles = even_angles(views, 0, 3);
    scanner.circle.offset_mm = {offset, 0};
    auto setup = scanner.setup();
    setup.geometry = {.poses = setup.geometry.poses};
    for (Pose& pose : setup.geometry.poses)
      pose = Orbit{.center = {70, -40, 60}, .axis = {0.6, 0.8, 0}}.turned(pose, 4.9);
    expect_right(setup);
  }
}

TEST_P(Scanners, TiltedAndWanderingOrbitsAreRoughlyRightAndSaySo) {
  struct Case {
    double tilt_deg;
    Vec3 wander_mm;
    double tolerance_hu;
  };
  for (const auto& [tilt_deg, wander_mm, tolerance_hu] :
       {Case{15, {}, 8}, {30, {}, 8}, {0, {0, 0, 20}, 20}, {20, {25, 0, 15}, 40}}) {
    SCOPED_TRACE(tilt_deg);
    scanner.detector.rows = 100;
    auto setup = scanner.setup();
    setup.geometry = {.poses = setup.geometry.poses};
    for (int view = 0; Pose& pose : setup.geometry.poses) {
      const Vec3 shift = std::sin(2 * radians(scanner.angles[view++])) * wander_mm;
      pose = Orbit{.axis = {0.6, 0.8, 0}}.turned(pose, tilt_deg);
      pose.source = pose.source + shift;
      pose.center = pose.center + shift;
    }
    expect_right(setup, 1, tolerance_hu);
    const Reconstruction made = reconstruct(setup, exact_frames(setup, ball_with_beads()), GetParam());
    EXPECT_EQ(made.status(), ScanStatus::degraded);
    EXPECT_EQ(std::ranges::count(made.findings.all(), "approximate_orbit", &Finding::code), 1);
    EXPECT_TRUE(made.to_refine);
  }
}

TEST_P(Scanners, MicrometresAndMetresAlike) {
  for (const double scale : {1e-3, 30.0}) {
    scanner.circle = {500 * scale, 750 * scale};
    scanner.detector.pixel_mm = {2 * scale, 2 * scale};
    scanner.grid = Grid::centered({48, 48, 36}, 2 * scale * Vec3{1, 1, 1});
    expect_right(scanner.setup(), scale);
  }
}

TEST_P(Scanners, BinningKeepsValuesAndPlaces) {
  scanner.detector = {.columns = 241, .rows = 145, .pixel_mm = {1, 1}, .values = Values::line_integrals, .binning = 2};
  expect_right(scanner.setup());
}

TEST_P(Scanners, APatientWiderThanThePanelReadsRight) {
  scanner.grid = Grid::centered({70, 70, 3}, {2, 2, 2});
  auto setup = scanner.setup();
  const Phantom patient = Phantom{}.add(Shape::cylinder({6, -4, 0}, {125, 90, 200}, kWaterPerMm));
  const Volume extended = scan(setup, patient);
  // The extension is a little short for pure water, so that it is not too long for a chest.
  for (const Vec3 at : {Vec3{}, {62, 0, 0}, {0, -62, 0}}) EXPECT_NEAR(mean_near(extended, at, 5) / kPerHu, 1000, 7);
  setup.corrections.truncation = false;
  EXPECT_GT(mean_near(scan(setup, patient), {62, 0, 0}, 5) / kPerHu, 1200);
}

TEST_P(Scanners, MetalDoesNotShortenTheExtensionOfAWidePatient) {
  scanner.grid = Grid::centered({70, 70, 3}, {2, 2, 2});
  Phantom patient = Phantom{}.add(Shape::cylinder({6, -4, 0}, {125, 90, 200}, kWaterPerMm));
  for (const double x : {-20, 20}) patient.add(Shape::cylinder({x, 30, 0}, {3, 3, 200}, 12 * kWaterPerMm));
  const Volume extended = scan(scanner.setup(), patient);
  for (const Vec3 at : {Vec3{58, -10, 0}, {0, -58, 0}}) EXPECT_NEAR(mean_near(extended, at, 8) / kPerHu, 1000, 25);
}

TEST_P(Scanners, AnObjectThatFitsIsNotExtended) {
  const Simulator simulator(scanner.setup(), water_cylinder(150));
  auto plain = simulator.setup();
  plain.corrections.truncation = false;
  const auto frames = raw_frames(simulator);
  EXPECT_EQ(largest_difference_hu(reconstruct(simulator.setup(), frames, GetParam()).volume,
                                  reconstruct(plain, frames, GetParam()).volume),
            0);
}

TEST_P(Scanners, TheWaterPolynomialRemovesCupping) {
  scanner.detector.pixel_mm = {3, 3};
  scanner.grid = Grid::centered({100, 100, 3}, {2, 2, 2});
  scanner.angles = even_angles(240, 0, 1.5);
  const Simulator simulator(scanner.setup(), water_cylinder(200),
                            {.photons = 0, .read_noise = 0, .polychromatic = true});
  const auto cupping_hu = [&](const conestream::Setup& setup) {
    const Volume volume = reconstruct(setup, raw_frames(simulator), GetParam()).volume;
    return (mean_near(volume, {85, 0, 0}, 7) - mean_near(volume, {}, 15)) / kPerHu;
  };
  auto uncorrected = simulator.setup();
  uncorrected.corrections.beam_hardening.clear();
  EXPECT_GT(cupping_hu(uncorrected), 50);
  EXPECT_NEAR(cupping_hu(simulator.setup()), 0, 5);
}

TEST_P(Scanners, HounsfieldUnitsAndAirOutsideTheField) {
  scanner.grid = Grid::centered({90, 90, 70}, {2.5, 2.5, 2.5});
  auto setup = scanner.setup();
  setup.volume.water_per_mm = kWaterPerMm;
  const Phantom rod = Phantom{}.add(Shape::cylinder({}, {60, 60, 300}, kWaterPerMm));
  const Volume masked = scan(setup, rod);
  setup.volume.mask_outside = false;
  const Volume whole = scan(setup, rod);
  EXPECT_NEAR(mean_near(masked, {}, 20), 0, 2);
  std::size_t voxel = 0;
  for_each_voxel(masked, [&](Vec3 at, float value) {
    const double radius = std::hypot(at.x, at.y),
                 inside = std::min(78.35 - radius, 71.0 / 750 * (500 - radius) - std::abs(at.z));
    if (std::abs(inside) > 0.1) {
      ASSERT_NEAR(value, inside > 0 ? whole.voxels<float>()[voxel] : -1000, 1);
    }
    ++voxel;
  });
}

TEST_P(Scanners, RingsGoAndARodOnTheAxisStays) {
  scanner.detector = {.columns = 200, .rows = 40, .pixel_mm = {1, 1}};
  scanner.grid = Grid::centered({121, 121, 9}, {0.7, 0.7, 0.7});
  for (const double rod_radius : {0.7, 2.0, 6.0}) {
    SCOPED_TRACE(rod_radius);
    const Phantom phantom = water_cylinder(110).add(Shape::cylinder({}, {rod_radius, rod_radius, 50}, 2 * kWaterPerMm));
    // Without any noise, the views of a round object would be copies of each other, as a frozen detector's are.
    const Simulator simulator(scanner.setup(), phantom,
                              {.photons = 0, .read_noise = 1, .gain_spread = 0.01, .shading = false});
    const auto frames = raw_frames(simulator);
    auto setup = simulator.setup();
    const Volume truth = reconstruct(setup, frames, GetParam()).volume;
    std::vector<float>& flat = setup.detector.flat_field.flat.pixels;
    std::ranges::fill(flat, std::accumulate(flat.begin(), flat.end(), 0.0) / static_cast<double>(flat.size()));
    const auto ring_error = [&](const Volume& volume) {
      double squares = 0;
      std::size_t voxel = 0;
      for_each_voxel(volume, [&](Vec3 at, float value) {
        const double error = value - truth.voxels<float>()[voxel++];
        if (std::hypot(at.x, at.y) > rod_radius + 2) squares += error * error;
      });
      return std::sqrt(squares);
    };
    const Volume ringed = reconstruct(setup, frames, GetParam()).volume;
    setup.corrections.rings = true;
    const Volume corrected = reconstruct(setup, frames, GetParam()).volume;
    EXPECT_LT(ring_error(corrected), 0.6 * ring_error(ringed));
    const auto contrast = [&](const Volume& volume) {
      return mean_near(volume, {}, std::max(rod_radius * 0.7, 0.8)) - kWaterPerMm;
    };
    EXPECT_NEAR(contrast(corrected) / contrast(truth), 1, 0.1);
  }
}

TEST_P(Scanners, RingCorrectionDoesNoHarmOnACoarsePanel) {
  scanner.detector = {.columns = 96, .rows = 72, .pixel_mm = {2.5, 2.5}, .values = Values::line_integrals};
  for (const int views : {120, 70}) {
    scanner.angles = even_angles(views, 0, 3);
    for (const Phantom& phantom : {chest(130), water_with_inserts(130)}) {
      auto setup = scanner.setup();
      const Volume plain = scan(setup, phantom);
      setup.corrections.rings = true;
      double squares = 0;
      const float* before = plain.voxels<float>().data();
      for_each_voxel(scan(setup, phantom), [&](Vec3, float value) { squares += std::pow(value - *before++, 2); });
      EXPECT_LT(std::sqrt(squares / static_cast<double>(plain.grid.voxel_count())) / kPerHu, 2) << views;
    }
  }
}

TEST_P(Scanners, RingCorrectionKeepsAnOutlineThatOnlyOneSideOfAHalfFanSees) {
  scanner.circle.offset_mm = {90, 0};
  auto setup = scanner.setup();
  const Volume plain = scan(setup, water_cylinder(80));
  setup.corrections.rings = true;
  EXPECT_LT(largest_difference_hu(scan(setup, water_cylinder(80)), plain), 10);
}

RUN_ON_BOTH_BACKENDS(Scanners);

}  // namespace
}  // namespace conestream::test
