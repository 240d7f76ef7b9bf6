#include "calib/beads/beads.hpp"

#include <gtest/gtest.h>

#include "calib/report/reports.hpp"
#include "core/support/statistics.hpp"
#include "tests/support/refusal.hpp"
#include "tests/support/simulated_scan.hpp"

namespace conestream {
namespace {

using test::is_refused_with;

constexpr double kSize = 210;

/// A swaying scanner with a bead phantom in it.
struct Bench {
  Setup nominal = test::small_carm(512, 24, 200);
  double size_mm = kSize;
  RigidMotion placement{0, {2, -1, 0}, {5, -4, 6}};
  Geometry truth = with_sway(nominal.geometry, 2);

  RecordedScan scan() const {
    Setup seen_from_phantom = nominal;
    std::ranges::transform(truth.poses, seen_from_phantom.geometry.poses.begin(),
                           [&](const Pose& pose) { return placement.undo(pose); });
    return test::simulated_scan(seen_from_phantom, nominal.geometry, bead_phantom(size_mm),
                                {.photons = 20'000, .polychromatic = true});
  }

  BeadCalibration fit(PoseFrame frame = PoseFrame::phantom) const {
    return calibrate_beads(scan(), helix_beads(size_mm), frame);
  }

  /// Of points across the field of view, rms in pixels.
  double reprojection_error(const BeadCalibration& found) const {
    const Noise noise(1);
    std::vector<double> misses;
    for (int draw = 0; draw < 100 * truth.views(); ++draw) {
      const Vec3 point =
          rotated({110 * std::sqrt(noise.uniform(draw)), 0, 160 * noise.uniform(~draw) - 80}, {0, 0, 1}, draw);
      const int view = draw % truth.views();
      misses.push_back(
          (spot_of(placement.undo(point), {found.geometry.poses[view]}) - spot_of(point, {truth.poses[view]}))
              .length());
    }
    return root_mean_square(misses);
  }
};

TEST(CalibrateBeads, FindsTheSwayAndThePhantomsPlace) {
  const Bench bench;
  const BeadCalibration found = bench.fit();
  EXPECT_LT(bench.reprojection_error(found), 0.1);
  EXPECT_LT(found.residual, 0.1);
  EXPECT_EQ(found.geometry.angles_deg, bench.nominal.geometry.angles_deg);
  EXPECT_LT(norm(found.phantom_origin - bench.placement.shift), 1.5);
  EXPECT_NEAR(found.phantom_tilt_deg, norm(bench.placement.tilt_deg), 0.2);
}

TEST(CalibrateBeads, SmallBeadsOnACoarsePanelShowNoSwayThatIsNotThere) {
  const conestream::Setup coarse = test::small_carm(300, 48, 200);
  const auto report_with = [&](const Geometry& truth) {
    const Bench bench{.nominal = coarse, .size_mm = 160, .truth = truth};
    const BeadCalibration found = bench.fit(PoseFrame::orbit);
    return std::pair{found, report_on(found, bench.scan(), helix_beads(bench.size_mm), PoseFrame::orbit).text()};
  };
  const auto [rigid, rigid_text] = report_with(coarse.geometry);
  for (const Sway& view : rigid.sway) EXPECT_LT(std::abs(view.detector_u_mm), 0.15);
  const Vec3 miss = rigid.phantom_origin - Bench().placement.shift;
  EXPECT_LT(std::hypot(miss.x, miss.y), 0.1);
  for (const std::string name : {"inward", "up", "along u", "along v", "outward", "roll", "gantry"}) {
    EXPECT_THAT(rigid_text, ::testing::HasSubstr(name + " not above noise"));
  }
  EXPECT_THAT(report_with(with_sway(coarse.geometry, 2)).second, ::testing::HasSubstr("along v -"));
}

TEST(CalibrateBeads, ATwistedPhantomDoesNotTurnThePatient) {
  const Bench slightly{.placement = {30, {-3, 3, 0}, {-12, 9, -10}}};
  EXPECT_LT(slightly.reprojection_error(slightly.fit()), 0.1);
  for (const double twist_deg : {77.0, 181.0}) {
    const Bench bench{.placement = {twist_deg, {-3, 3, 0}, {-12, 9, -10}}};
    EXPECT_THAT([&] { bench.fit(); }, is_refused_with("twisted", "--recenter"));
    const BeadCalibration found = bench.fit(PoseFrame::orbit);
    EXPECT_LT(found.residual, 0.1);
    EXPECT_NEAR(std::remainder(found.phantom_twist_deg - twist_deg, 360), 0, 0.5);
    EXPECT_LT(norm(found.geometry.poses[5].source - bench.truth.poses[5].source), 10);
  }
}

TEST(CalibrateBeads, BeadsMayLeaveAHalfFansPanel) {
  const Bench bench{.nominal = test::small_carm(512, 24, 360, {785, 1200, {110, 0}}), .size_mm = 300};
  const BeadCalibration found = bench.fit();
  EXPECT_LT(found.views[0].sightings.size(), 26U);
  EXPECT_LT(bench.reprojection_error(found), 0.1);
}

TEST(CalibrateBeads, RecentringGivesBackTheTrueCircle) {
  constexpr Circle kTrue{780, 1210, {6, -4}, 0.8};
  constexpr Orientation kTurned{.transpose = true, .flip_columns = true};
  const Bench bench{.nominal = test::small_carm(512, 24, -360, test::kCarm, kTurned),
                    .placement = {20, {7, 0, 0}, {5, -4, 6}},
                    .truth = test::small_carm(512, 24, -360, kTrue, kTurned).geometry};
  EXPECT_THAT([&] { bench.fit(); }, is_refused_with("--recenter"));
  const BeadCalibration found = bench.fit(PoseFrame::orbit);
  EXPECT_NEAR(found.circle.source_to_axis_mm, 780, 1);
  EXPECT_NEAR(found.circle.source_to_detector_mm, 1210, 1.5);
  EXPECT_NEAR(found.circle.offset_mm[0], 6, 0.05);
  EXPECT_NEAR(found.circle.offset_mm[1], -4, 0.1);
  EXPECT_NEAR(found.circle.roll_deg, 0.8, 0.01);
  EXPECT_NEAR(found.phantom_twist_deg, 20, 0.2);
  const Vec3 point{50, -40, 30};
  EXPECT_LT((spot_of(point, {found.geometry.poses[5]}) - spot_of(point, {bench.truth.poses[5]})).length(), 0.2);
}

TEST(CalibrateBeads, AMistypedBeadAndABlankViewDoNoHarm) {
  const Bench bench;
  RecordedScan scan = bench.scan();
  scan.frame = [flat = scan.setup.detector.flat_field.flat, frame = scan.frame](int view) {
    return view == 7 ? to_frame(flat) : frame(view);
  };
  std::vector<Bead> table = helix_beads(kSize);
  table[4].center.z += 0.5;
  table[20].center.x += 9;
  BeadCalibration found = calibrate_beads(scan, table, PoseFrame::phantom);
  EXPECT_FALSE(found.views[7].fitted);
  EXPECT_LT(norm(bench.placement.apply(found.geometry.poses[7].center) - bench.truth.poses[7].center), 2);
  found.geometry.poses[7] = bench.placement.undo(bench.truth.poses[7]);
  EXPECT_LT(bench.reprojection_error(found), 0.1);
}

TEST(CalibrateBeads, RefusesTablesThatCannotBeTrusted) {
  const RecordedScan scan = Bench().scan();
  const auto with_each = [&](const std::function<void(Bead&)>& change) {
    std::vector<Bead> table = helix_beads(kSize);
    std::ranges::for_each(table, change);
    return [&scan, table] { calibrate_beads(scan, table, PoseFrame::phantom); };
  };
  EXPECT_THAT(with_each([](Bead& bead) { bead.center.z = 0.3 * bead.center.x; }), is_refused_with("coplanar"));
  EXPECT_THAT(with_each([](Bead& bead) { bead.center.x *= -1; }), is_refused_with("wrong table"));
  EXPECT_THAT(with_each([](Bead& bead) { bead.center.z *= 0.9; }), is_refused_with("wrong table"));
  EXPECT_THAT(with_each([](Bead& bead) { bead.center = 1.05 * bead.center; }), is_refused_with("table"));
  EXPECT_THAT(with_each([](Bead& bead) { bead = {bead.center / 10, bead.diameter_mm / 10}; }),
              is_refused_with("in mm"));
  EXPECT_THAT([&] { calibrate_beads(scan, thinned(helix_beads(kSize), 5), PoseFrame::phantom); },
              is_refused_with("too few"));
}

TEST(CalibrateBeads, RefusesAScanWithoutBeadsOrInTheOtherDirection) {
  const Bench backwards{.truth = test::small_carm(512, 24, -200).geometry};
  EXPECT_THAT([&] { backwards.fit(); }, is_refused_with("direction"));
  const RecordedScan scan = test::simulated_scan(backwards.nominal, backwards.nominal.geometry, chest(kSize));
  EXPECT_THAT([&] { calibrate_beads(scan, helix_beads(kSize), PoseFrame::phantom); }, is_refused_with("0 of 24 views"));
}

}  // namespace
}  // namespace conestream
