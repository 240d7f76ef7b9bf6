#include <gmock/gmock.h>

#include "core/support/statistics.hpp"
#include "pipeline/refine/refiner.hpp"
#include "stages/motion/path.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/scanner.hpp"

namespace conestream::test {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

/// Its pixels are about as large as the coarsest voxels of the search, which keeps that short.
Scanner short_scan() {
  return {.detector = {.columns = 64, .rows = 28, .pixel_mm = {3.75, 3.75}},
          .angles = even_angles(60, 0, 3.5),
          .grid = Grid::centered({56, 56, 20}, {2.5, 2.5, 2.5})};
}

Setup refined(Setup setup, bool corrects_motion) {
  setup.refine = {.enabled = true, .iterate = false, .motion = corrects_motion};
  return setup;
}

/// Balls of bone and air, strewn through a ball of water.
Phantom marbles(double water_radius_mm = 64) {
  Phantom phantom;
  phantom.add(Shape::sphere({}, water_radius_mm, kWaterPerMm));
  const Noise noise(3);
  for (int index = 0; index < 24; ++index) {
    const auto place = [&](int axis) { return 64 * (noise.uniform(3 * index + axis) - 0.5); };
    const Vec3 center{place(0), place(1), place(2) / 2};
    phantom.add(Shape::sphere(center, 3.5 + index % 4, index % 3 == 0 ? -kWaterPerMm / 2 : kWaterPerMm));
  }
  return phantom;
}

std::vector<std::string> alarms_of(const Refinement& refinement) {
  std::vector<std::string> codes;
  for (const Finding& finding : refinement.findings.all()) {
    if (finding.severity != Severity::correction) codes.push_back(finding.code);
  }
  return codes;
}

/// Rms in the water, away from all edges.
double streaks_hu(const Volume& volume) {
  const Phantom phantom = marbles();
  std::vector<double> errors;
  for_each_voxel(volume, [&](Vec3 at, float value) {
    if (norm(at) > 45 || std::abs(at.z) > 15) return;
    for (const Vec3 way : {Vec3{}, {4, 0, 0}, {0, 4, 0}, {0, 0, 4}}) {
      if (phantom.attenuation_at(at + way) != kWaterPerMm || phantom.attenuation_at(at - way) != kWaterPerMm) return;
    }
    errors.push_back((value - kWaterPerMm) / kPerHu);
  });
  return root_mean_square(errors);
}

/// How far some points' shadows fall above or below their true places, rms, in pixels. Columns would also count the
/// mean shift across the axis, which frames cannot tell.
double row_error(const std::vector<Pose>& poses, const std::vector<Pose>& truth) {
  std::vector<double> errors;
  for (std::size_t view = 0; view < poses.size(); ++view) {
    for (const Vec3 point : {Vec3{30, 0, 10}, {-20, 25, 0}, {-10, -25, -10}}) {
      errors.push_back(poses[view].project(point, 1, 1)[1] - truth[view].project(point, 1, 1)[1]);
    }
  }
  return root_mean_square(errors);
}

class Motion : public OnBothBackends {
 protected:
  Refinement refine(const conestream::Setup& setup, const std::vector<Frame>& frames) {
    const Reconstruction quick = reconstruct(setup, frames, GetParam());
    if (!quick.to_refine) throw std::runtime_error(quick.findings.refusal());
    return Refiner(GetParam()).refine(*quick.to_refine);
  }

  Refinement refine(const conestream::Setup& setup, bool corrects_motion, const Exposure& exposure) {
    const Simulator simulator(refined(setup, corrects_motion), marbles(), exposure);
    return refine(simulator.setup(), raw_frames(simulator));
  }
};

TEST_P(Motion, TakesOutADriftAndAJerkOrSaysThatItCould) {
  const auto setup = short_scan().setup();
  const Exposure moving{.collimator = {.left = 0.05, .right = 0.05}, .motion_mm = 4};
  const Refinement left = refine(setup, false, moving), corrected = refine(setup, true, moving);

  EXPECT_THAT(alarms_of(left), ElementsAre("uncorrected_motion"));
  EXPECT_EQ(left.findings.status(), ScanStatus::degraded);
  EXPECT_THAT(left.facts.motion, IsEmpty());

  EXPECT_THAT(alarms_of(corrected), IsEmpty());
  EXPECT_LT(corrected.facts.misfit, left.facts.misfit / 2);
  EXPECT_LT(streaks_hu(corrected.volume), 0.6 * streaks_hu(left.volume));  // So few views leave streaks too.
  ASSERT_EQ(corrected.facts.motion.size(), setup.geometry.poses.size());
  const std::vector<Pose> truth = with_motion(setup.geometry.poses, 4);
  const std::vector<Pose> found = seen_from(corrected.facts.motion, {}, setup.geometry.poses);
  EXPECT_LT(row_error(found, truth), row_error(setup.geometry.poses, truth) / 3);
}

TEST_P(Motion, FindsASwayThatIsNotTheCalibratedOne) {
  Scanner scanner = short_scan();
  scanner.detector.values = Values::line_integrals;
  scanner.angles = even_angles(60, 0, 6);
  const auto believed = refined(scanner.setup(), true);
  auto swaying = believed;
  swaying.geometry = with_sway(believed.geometry, 4);
  const Refinement corrected = refine(believed, exact_frames(swaying, marbles()));
  EXPECT_THAT(alarms_of(corrected), IsEmpty());
  ASSERT_EQ(corrected.facts.motion.size(), believed.geometry.poses.size());
  const std::vector<Pose> found = seen_from(corrected.facts.motion, {}, believed.geometry.poses);
  EXPECT_LT(row_error(found, swaying.geometry.poses), row_error(believed.geometry.poses, swaying.geometry.poses) / 3);
}

TEST_P(Motion, LeavesAStillScanAsItIs) {
  const auto setup = short_scan().setup();
  const Refinement plain = refine(setup, false, {.photons = 3000}), searched = refine(setup, true, {.photons = 3000});
  EXPECT_THAT(alarms_of(searched), IsEmpty());
  EXPECT_THAT(searched.facts.motion, IsEmpty());
  EXPECT_EQ(largest_difference_hu(searched.volume, plain.volume), 0);
}

TEST_P(Motion, DoesNotTakeNoiseOrAnUnusualScannerForMisfit) {
  Scanner half_fan = short_scan(), sparse = short_scan(), transposed = short_scan();
  half_fan.angles = even_angles(60, 0, 6);
  half_fan.detector.columns = 40;
  half_fan.circle.offset_mm[0] = 56;
  sparse.angles = even_angles(40, 0, 5.3);
  transposed.detector.orientation.transpose = true;
  std::swap(transposed.detector.columns, transposed.detector.rows);
  auto tilted = short_scan().setup();
  const Path tilt(tilted.geometry.poses.size(), {.turn_deg = {20, 0, 0}});
  tilted.geometry = {.poses = seen_from(tilt, {}, tilted.geometry.poses)};
  for (const auto& setup : {half_fan.setup(), sparse.setup(), transposed.setup(), tilted}) {
    const Refinement refinement = refine(setup, false, {.photons = 3000});
    EXPECT_THAT(alarms_of(refinement), IsEmpty());
    EXPECT_LT(refinement.facts.misfit, 0.12);
  }
}

TEST_P(Motion, SaysSoIfThePatientChangedShape) {
  Scanner scanner = short_scan();
  scanner.detector.values = Values::line_integrals;
  const auto setup = refined(scanner.setup(), false);
  std::vector<Frame> frames = exact_frames(setup, marbles());
  const std::vector<Frame> breathed_in = exact_frames(setup, marbles(74));
  for (std::size_t view = 0; view < frames.size(); ++view) {
    if (view / 8 % 2 == 1) frames[view] = breathed_in[view];
  }
  EXPECT_THAT(alarms_of(refine(setup, frames)), ElementsAre("frames_misfit"));
}

TEST(MotionPath, HoldsTheMeanPoseAndTheScale) {
  const std::vector<Pose> poses = short_scan().setup().geometry.poses;
  Path path;
  for (const Pose& pose : poses) path.push_back({0, Vec3{1, 2, 3} + pose.source / 100, {3, 2, 1}});
  const Path held = with_mean_and_scale_held(path, {}, poses);
  EXPECT_LT(largest_shift_mm(held), 1e-9);
  EXPECT_LT(largest_turn_deg(held), 1e-9);
}

RUN_ON_BOTH_BACKENDS(Motion);

}  // namespace
}  // namespace conestream::test
