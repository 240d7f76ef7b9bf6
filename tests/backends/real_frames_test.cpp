// Frames with the flaws of real scanners give the volume that flawless ones do, or a finding that says why not.
#include "stages/survey/frame_survey.hpp"
#include "tests/support/refusal.hpp"
#include "tests/support/streaming.hpp"

namespace conestream::test {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

auto has(Severity severity, const std::string& code) {
  return Contains(AllOf(Field(&Finding::severity, severity), Field(&Finding::code, code)));
}

class RealFrames : public StreamedScans {
 protected:
  RealFrames() {
    scanner.grid = Grid::centered({60, 60, 5}, {2.4, 2.4, 2.4});
    phantom = chest(130);
  }

  /// The frames arrive in a random order.
  Reconstruction scan(Exposure exposure, const std::function<void(conestream::Setup&)>& change = {}) {
    exposure.photons = 1e6;
    const Simulator simulator(scanner.setup(), phantom, exposure);
    auto setup = simulator.setup();
    doses.clear();
    for (const int view : range(0, setup.geometry.views())) doses.push_back(simulator.dose(view));
    if (change) change(setup);
    return shuffled(setup, raw_frames(simulator));
  }

  Reconstruction shuffled(const conestream::Setup& setup, const std::vector<Frame>& frames,
                          const std::vector<double>& measured = {}) {
    std::vector<int> order = range(0, setup.geometry.views());
    std::ranges::shuffle(order, random);
    Reconstructor reconstructor(setup, GetParam(), Feed::live);
    return stream(reconstructor, frames, order, measured);
  }

  /// States the true doses, times a factor.
  std::function<void(conestream::Setup&)> stating(double factor = 1) {
    return [this, factor](conestream::Setup& setup) {
      setup.detector.doses = doses;
      setup.detector.flat_field.dose = 1 / factor;
    };
  }

  /// The mean distance from another volume near the axis.
  static double error_hu(const Volume& volume, const Volume& truth, double radius = 55) {
    double sum = 0, count = 0;
    std::size_t voxel = 0;
    for_each_voxel(volume, [&](Vec3 at, float value) {
      const float expected = truth.voxels<float>()[voxel++];
      if (std::hypot(at.x, at.y) > radius) return;
      sum += std::abs(value - expected);
      count += 1;
    });
    return sum / count / kPerHu;
  }

  void expect_right(const Reconstruction& result, double hu, double radius = 55) {
    EXPECT_EQ(result.status(), ScanStatus::complete) << testing::PrintToString(result.findings.warnings());
    EXPECT_LT(error_hu(result.volume, scan({}).volume, radius), hu);
  }

  std::vector<double> doses;
};

TEST_P(RealFrames, FlawlessOnesHaveNoFindingsAndGoInOnce) {
  const Reconstruction result = scan({.defects = typical_defects(120, 72)});
  EXPECT_THAT(result.findings.all(), IsEmpty());
  EXPECT_EQ(views_backprojected(result), 120);
}

TEST_P(RealFrames, BladesInAirChangeNothing) {
  for (const bool is_in_flat : {false, true}) {
    const Reconstruction result =
        scan({.collimator = {.left = 0.04, .right = 0.01, .top = 0.3, .is_in_flat = is_in_flat}});
    expect_right(result, 1);
    EXPECT_THAT(result.findings.all(), has(Severity::correction, "collimator"));
  }
}

TEST_P(RealFrames, BladesOverAPatientAreTheEdgeOfTheField) {
  phantom = water_cylinder(200);
  scanner.grid = Grid::centered({60, 60, 21}, {2.4, 2.4, 4});
  const Reconstruction result = scan({.collimator = {.left = 0.15, .right = 0.1, .top = 0.3}});
  EXPECT_EQ(result.status(), ScanStatus::complete);
  for (const Vec3 at : {Vec3{}, {45, 0, 0}, {0, -45, 8}, {0, 0, -30}}) {
    EXPECT_NEAR(mean_near(result.volume, at, 5) / kPerHu, 1000, 30);
  }
  for (const Vec3 at : {Vec3{65, 0, 0}, {0, -65, 0}, {0, 0, 30}}) EXPECT_EQ(mean_near(result.volume, at, 5), 0);
}

TEST_P(RealFrames, BladesThatMostViewsHideAreTakenFromTheOthers) {
  phantom = water_cylinder(200);
  const auto frames_behind = [&](double leak) {
    return raw_frames(
        {scanner.setup(), phantom, {.photons = 1e6, .collimator = {.left = 0.1, .right = 0.1, .leak = leak}}});
  };
  const auto setup = Simulator(scanner.setup(), phantom).setup();
  std::vector<Frame> frames = frames_behind(0.01);
  const Volume expected = shuffled(setup, frames).volume;
  std::copy_n(frames_behind(0.7).begin() + 40, 75, frames.begin() + 40);
  EXPECT_LT(error_hu(shuffled(setup, frames).volume, expected), 1);
  EXPECT_LT(largest_difference_hu(shuffled(setup, frames).volume, expected), 50) << "the masks differ";
}

TEST_P(RealFrames, ArmsThatSweepAcrossThePanelAreNoBlades) {
  phantom = water_cylinder(130);
  for (const double x : {-110, 120}) phantom.add(Shape::cylinder({x, 0, 0}, {14, 14, 300}, 12 * kWaterPerMm));
  const Simulator simulator(scanner.setup(), phantom, {.photons = 1e6});
  const PixelTables tables(simulator.setup().detector, {});
  const auto seems_shaded = [&](const Frame& frame) { return !survey_frame(frame, tables).field.is_whole(); };
  ASSERT_GT(std::ranges::count_if(raw_frames(simulator), seems_shaded), 3);

  const Reconstruction result = scan({});
  EXPECT_THAT(result.findings.all(), Not(has(Severity::correction, "collimator")));
  const Volume stated = scan({}, [](auto& setup) { setup.detector.open_field = Rectangle{0, 0, 120, 72}; }).volume;
  EXPECT_LT(error_hu(result.volume, stated), GetParam() == BackendKind::cuda ? 0.5 : 0.1);

  const Exposure collimated{.collimator = {.top = 0.2, .bottom = 0.2}};
  const Reconstruction between_blades = scan(collimated);
  EXPECT_THAT(between_blades.findings.all(), has(Severity::correction, "collimator"));
  EXPECT_LT(error_hu(between_blades.volume, stated), 1);
}

TEST_P(RealFrames, BladesThatMoveOrCloseBrieflyAreStillBlades) {
  const auto setup = Simulator(scanner.setup(), phantom).setup();
  const auto expect_found = [&](int views, const std::function<Collimator(int)>& collimator_in) {
    std::vector<Frame> frames = raw_frames({scanner.setup(), phantom, {.photons = 1e6}});
    for (const int view : range(0, views)) {
      frames[view] =
          Simulator(scanner.setup(), phantom, {.photons = 1e6, .collimator = collimator_in(view)}).frame(view);
    }
    EXPECT_THAT(shuffled(setup, frames).findings.all(),
                Contains(Field(&Finding::text, HasSubstr("shades the panel in " + std::to_string(views) + " views"))));
  };
  expect_found(6, [](int) { return Collimator{.left = 0.04}; });
  expect_found(2, [](int) { return Collimator{.left = 0.04, .top = 0.2}; });
  expect_found(20, [](int view) { return Collimator{.top = 0.1 + 0.012 * view}; });
}

TEST_P(RealFrames, AirGivesTheDoseWithoutASecondVisit) {
  const Reconstruction result = scan({.flicker = 0.03, .dose = 0.5, .exposure_control = 0.4});
  expect_right(result, 1.5);
  EXPECT_THAT(result.findings.all(), has(Severity::correction, "dose_from_air"));
  EXPECT_EQ(views_backprojected(result), 120);
}

TEST_P(RealFrames, ViewsWithoutAirTakeASteadyDoseFromTheOthers) {
  phantom = Phantom{}.add(Shape::cylinder({}, {100, 60, 300}, kWaterPerMm));
  expect_right(scan({.dose = 0.5}), 2);
  const Exposure controlled{.dose = 0.5, .exposure_control = 0.6};
  EXPECT_THAT(scan(controlled).findings.all(), has(Severity::degraded, "dose_unknown"));
  expect_right(scan(controlled, stating()), 2);
  expect_right(scan(controlled, [&](auto& setup) { setup.detector.doses = doses; }), 2);
}

TEST_P(RealFrames, ATableWiderThanTheFieldIsNotAir) {
  phantom = Phantom{}.add(Shape::cylinder({}, {55, 42, 300}, kWaterPerMm));
  phantom.add(Shape::cylinder({0, 52, 0}, {300, 4, 300}, kWaterPerMm));
  const Reconstruction steady = scan({});
  EXPECT_EQ(steady.status(), ScanStatus::complete);
  EXPECT_THAT(steady.findings.all(), Not(has(Severity::correction, "dose_from_air")));
  expect_right(scan({.dose = 0.6}), 2);
}

TEST_P(RealFrames, ADoseThatStepsBehindAWidePatientIsNoticed) {
  phantom = Phantom{}.add(Shape::sphere({}, 110, kWaterPerMm));
  const Simulator steady(scanner.setup(), phantom, {.photons = 1e6});
  const auto halved = raw_frames({scanner.setup(), phantom, {.photons = 1e6, .dose = 0.5}});
  auto frames = raw_frames(steady);
  frames[30] = halved[30];
  EXPECT_EQ(shuffled(steady.setup(), frames).status(), ScanStatus::complete);
  std::copy(halved.begin() + 60, halved.end(), frames.begin() + 60);
  auto setup = steady.setup();
  EXPECT_THAT(shuffled(setup, frames).findings.all(), has(Severity::degraded, "dose_unknown"));
  setup.detector.flat_field.dose = 1;
  setup.detector.doses.assign(60, 1);
  setup.detector.doses.resize(120, 0.5);
  EXPECT_EQ(shuffled(setup, frames).status(), ScanStatus::complete);
}

TEST_P(RealFrames, AStatedDoseThatIsWrongOrIgnoredIsAFinding) {
  const Reconstruction with_air = scan({}, stating(1000));
  expect_right(with_air, 1);
  EXPECT_THAT(with_air.findings.all(), has(Severity::warning, "dose_contradicted"));
  phantom = Phantom{}.add(Shape::sphere({}, 110, kWaterPerMm));
  EXPECT_THAT(scan({}, stating(1000)).findings.all(), has(Severity::degraded, "dose_contradicted"));
  EXPECT_NE(scan({}, stating(0.025)).status(), ScanStatus::complete);
  EXPECT_THAT(scan({}).findings.all(), has(Severity::warning, "dose_assumed"));
  const auto without_the_flats = [&](auto& setup) { setup.detector.doses = doses; };
  EXPECT_THAT(scan({}, without_the_flats).findings.all(), has(Severity::warning, "dose_ignored"));
  EXPECT_THAT(scan({.exposure_control = 0.3}, without_the_flats).findings.all(),
              has(Severity::degraded, "dose_ignored"));
}

TEST_P(RealFrames, AnAirRegionBehindThePatientIsNotUsed) {
  const auto with_region = [](auto& setup) { setup.detector.air_region = Rectangle{0, 0, 6, 72}; };
  phantom = Phantom{}.add(Shape::cylinder({}, {100, 60, 300}, kWaterPerMm));
  const Reconstruction sometimes = scan({.dose = 0.6}, with_region);
  expect_right(sometimes, 2);
  EXPECT_THAT(sometimes.findings.all(), has(Severity::warning, "air_region_covered"));
  phantom = water_cylinder(200);
  const Reconstruction always = scan({}, with_region);
  EXPECT_LT(error_hu(always.volume, scan({}).volume), 0.5);
  EXPECT_THAT(always.findings.all(), has(Severity::degraded, "air_region_covered"));
}

TEST_P(RealFrames, SaturatedSkinIsFilledInAndCounted) {
  const Exposure exposure{.photons = 1e6, .dose = 0.9, .full_scale = 16'383};
  const Reconstruction result = scan(exposure, stating());
  expect_right(result, 10, 40);
  EXPECT_NEAR(mean_near(result.volume, {0, -56, 0}, 4) / kPerHu, 0, 30);
  std::uint64_t count = 0;
  for (const Frame& frame : raw_frames({scanner.setup(), phantom, exposure})) {
    count += std::ranges::count(to_image(frame).pixels, 16'383);
  }
  EXPECT_EQ(result.saturated_pixels, count);
  EXPECT_THAT(scan({.dose = 3}).findings.all(), has(Severity::degraded, "dose_unknown"));
  EXPECT_THAT(scan({.dose = 14}, stating()).findings.all(), has(Severity::degraded, "saturated_body"));
}

TEST_P(RealFrames, SlabsAgreeOnSaturationAndBlades) {
  scanner.grid = Grid::centered({40, 40, 60}, {2.4, 2.4, 1.5});
  const Simulator simulator(scanner.setup(), ball_with_beads(), {.dose = 3, .collimator = {.top = 0.3, .iris = 0.9}});
  auto setup = simulator.setup();
  setup.detector.flat_field.dose = 1;
  setup.detector.doses.assign(120, 3);
  const auto frames = raw_frames(simulator);
  Reconstructor in_slabs(setup, GetParam(), Feed::stored, 4);
  const Reconstruction parts = stream(in_slabs, frames, range(0, 120)), whole = reconstruct(setup, frames, GetParam());
  EXPECT_LT(largest_difference_hu(parts.volume, whole.volume), rounding_hu() + 0.5);
  EXPECT_EQ(parts.saturated_pixels, whole.saturated_pixels);
}

TEST_P(RealFrames, FrozenAndUnexposedViewsAreLeftOut) {
  for (const auto& [breakdown, cause] :
       {std::pair{Breakdown::frozen, "frozen"}, {Breakdown::tube_off, "tube is off"}}) {
    const Reconstruction result = scan({.breakdown = breakdown});
    EXPECT_NE(result.status(), ScanStatus::complete);
    EXPECT_EQ(result.missing_views, range(61, 120));
    EXPECT_THAT(result.findings.warnings(), Contains(AllOf(HasSubstr("views 61 to 119"), HasSubstr(cause))));
    const Simulator sound(scanner.setup(), phantom, {.photons = 1e6});
    Reconstructor reconstructor(sound.setup(), GetParam(), Feed::live);
    EXPECT_LT(largest_difference_hu(result.volume, stream(reconstructor, raw_frames(sound), range(0, 61)).volume),
              rounding_hu());
  }
}

TEST_P(RealFrames, OnlyASymmetricObjectMayLookTheSameFromAllSides) {
  const auto first_view_of = [&](const Phantom& object) {
    return std::vector(120, exact_frames(scanner.setup(), object)[0]);
  };
  EXPECT_EQ(shuffled(scanner.setup(), first_view_of(water_cylinder(100))).status(), ScanStatus::complete);
  EXPECT_EQ(shuffled(scanner.setup(), first_view_of(ball_with_beads())).status(), ScanStatus::failed);
}

TEST_P(RealFrames, GarbledScansAreRefused) {
  EXPECT_THAT([&] { scan({.breakdown = Breakdown::swapped_bytes}); }, is_refused_with("swapped"));
  EXPECT_THAT([&] { scan({.breakdown = Breakdown::wrong_sign}); }, is_refused_with("uint16"));
  EXPECT_THAT(scan({.breakdown = Breakdown::logged}).findings.failure(), HasSubstr("already logged"));
  phantom = water_cylinder(200);
  EXPECT_THAT(scan({.breakdown = Breakdown::logged}).findings.all(), has(Severity::degraded, "inverted_frames"));
  std::vector<Frame> negated;
  for (const Frame& frame : exact_frames(scanner.setup(), phantom)) {
    Image<float> image = to_image(frame);
    for (float& pixel : image.pixels) pixel = -pixel;
    negated.push_back(to_frame(image));
  }
  EXPECT_THAT(shuffled(scanner.setup(), negated).findings.all(), has(Severity::failed, "negative_integrals"));
}

TEST_P(RealFrames, AnglesInTicksFailButTwoTrueTurnsDoNot) {
  const Simulator simulator(scanner.setup(), phantom);
  const auto frames = raw_frames(simulator);
  for (const double ticks_a_turn : {1000, 4096, 65'536, 100'000}) {
    const Reconstruction result = shuffled(simulator.setup(), frames, even_angles(120, 0, ticks_a_turn / 120));
    EXPECT_THAT(result.findings.all(), has(Severity::failed, "wrong_angles")) << ticks_a_turn;
  }
  for (const double step : {6.05, 137.508}) {
    scanner.angles = even_angles(120, 0, step);
    EXPECT_THAT(scan({}).findings.all(), IsEmpty()) << step;
  }
}

TEST_P(RealFrames, ViewsOutOfOrderAreNoticed) {
  phantom = chest(110).moved({20, 0, 0}, {1, 0, 0}, 0);
  const Simulator simulator(scanner.setup(), phantom);
  auto frames = raw_frames(simulator);
  std::reverse(frames.begin(), frames.begin() + 60);
  EXPECT_THAT(shuffled(simulator.setup(), frames).findings.all(), has(Severity::degraded, "inconsistent_views"));
  std::ranges::shuffle(frames, random);
  EXPECT_THAT(shuffled(simulator.setup(), frames).findings.all(), has(Severity::failed, "inconsistent_views"));
}

TEST_P(RealFrames, RowsExtendedForAChestJustWiderThanTheFieldBeatPlainOnes) {
  for (const double size : {165, 172, 180, 200}) {
    phantom = chest(size);
    const auto volume = [&](int columns, bool extends) {
      scanner.detector.columns = columns;
      auto setup = scanner.setup();
      setup.corrections.truncation = extends;
      return reconstruct(setup, exact_frames(setup, phantom), GetParam()).volume;
    };
    const Volume truth = volume(170, false);
    EXPECT_LT(error_hu(volume(120, true), truth), error_hu(volume(120, false), truth)) << size;
  }
}

RUN_ON_BOTH_BACKENDS(RealFrames);

}  // namespace
}  // namespace conestream::test
