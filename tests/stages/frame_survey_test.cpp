// What one frame says about itself.
#include "stages/survey/frame_survey.hpp"

#include <gmock/gmock.h>

#include "stages/review/stray_views.hpp"
#include "tests/support/scanner.hpp"

namespace conestream::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Optional;

const Scanner kScanner{.detector = {.columns = 300, .rows = 240, .pixel_mm = {0.8, 0.8}}};
constexpr double kFits = 130, kWide = 220;  // The field is 158 mm across.

FrameSurvey survey(const Simulator& simulator, int view = 0, const std::function<void(Detector&)>& change = {}) {
  Detector detector = simulator.setup().detector;
  if (change) change(detector);
  return survey_frame(simulator.frame(view), PixelTables(detector, {}));
}

/// Next to no shaded pixel may be open, and few open ones may be lost.
void expect_field(const Collimator& collimator, const Phantom& phantom) {
  const Simulator simulator(kScanner.setup(), phantom,
                            {.defects = typical_defects(300, 240), .collimator = collimator});
  const Image<float> truth = collimator.transmission(kScanner.detector);
  for (const int view : {0, 17, 30}) {
    const OpenField field = survey(simulator, view).field.open_field();
    int shaded = 0, found = 0;
    for (int row = field.rows.first; row <= std::min(field.rows.last, truth.rows - 1); ++row) {
      const Span columns = field.on_panel(row, truth.columns).columns;
      for (int column = columns.first; column <= columns.last; ++column) shaded += truth.at(column, row) < 0.9F;
      found += columns.size();
    }
    EXPECT_LE(shaded, 2) << view;
    EXPECT_GT(found, 0.92 * static_cast<double>(std::ranges::count(truth.pixels, 1))) << view;
  }
}

TEST(OpenField, IsFoundWhateverTheCollimatorAndWhereverItWas) {
  const Collimator collimators[] = {
      {.left = 1.0 / 300, .right = 1.0 / 300, .penumbra = 0},
      {.left = 0.1, .right = 0.03, .top = 0.3, .bottom = 0.35},
      {.top = 0.2, .penumbra = 0.02},
      {.left = 0.1, .right = 0.1, .top = 0.1, .bottom = 0.1, .turn_deg = 12},
      {.iris = 0.75},
      {.iris = 1.05, .leak = 0},
      {.top = 0.25, .bottom = 0.25, .iris = 0.95},
  };
  for (int index = 0; Collimator collimator : collimators) {
    for (const double size : {kFits, kWide}) {
      for (const bool is_in_flat : {false, true}) {
        SCOPED_TRACE(testing::Message() << "collimator " << index << ", size " << size << ", in flat " << is_in_flat);
        collimator.is_in_flat = is_in_flat;
        expect_field(collimator, chest(size));
      }
    }
    ++index;
  }
}

TEST(OpenField, IsFoundWhereTheBodyIsDarkerThanTheBladesAreOverAir) {
  expect_field({.left = 0.33, .right = 0.33, .leak = 0.05},
               Phantom{}.add(Shape::cylinder({}, {70, 70, 300}, 1.4 * kWaterPerMm)));
}

TEST(OpenField, IsFoundWhereBladesOnAllSidesFrameARoundBody) {
  const Phantom body = Phantom{}.add(Shape::cylinder({}, {60, 60, 300}, kWaterPerMm));
  expect_field({.left = 0.1, .right = 0.1, .top = 0.1, .bottom = 0.1}, body);
  expect_field({.top = 0.15, .bottom = 0.15, .iris = 0.9}, body);
}

TEST(OpenField, AnatomyIsNoCollimator) {
  Phantom legs;
  for (const double x : {-70, 70}) legs.add(Shape::cylinder({x, 0, 0}, {45, 45, 300}, kWaterPerMm));
  for (const Phantom& phantom : {chest(170), chest(260), shepp_logan(175), water_with_inserts(270), legs}) {
    const Simulator simulator(kScanner.setup(), phantom);
    int shaded = 0;
    for (int view = 0; view < 60; view += 4) shaded += survey(simulator, view).field.is_whole() ? 0 : 1;
    EXPECT_LE(shaded, 1);  // A dense rod passes for a blade just while it crosses the panel's edge.
  }
}

TEST(OpenField, NorIsALongSteelRodInAThickBody) {
  for (const double x : {20, 35, 50}) {
    Phantom body = Phantom{}.add(Shape::cylinder({}, {120, 120, 300}, kWaterPerMm));
    body.add(Shape::cylinder({x, 0, 0}, {2.75, 2.75, 300}, 0.6));
    EXPECT_TRUE(survey(Simulator(kScanner.setup(), body, {.photons = 1e6})).field.is_whole()) << x;
  }
}

TEST(OpenField, NorIsTheFlatTopOfAWideRock) {
  const Phantom rock = Phantom{}.add(Shape::cylinder({0, 0, -110}, {90, 90, 100}, 2 * kWaterPerMm));
  EXPECT_TRUE(survey(Simulator(kScanner.setup(), rock)).field.is_whole());
  const Simulator between_blades(kScanner.setup(), rock, {.collimator = {.left = 0.02, .right = 0.02}});
  EXPECT_EQ(survey(between_blades).field.bounds().height, 240);
}

TEST(OpenField, AStatedOneIsTakenAsItIs) {
  const Simulator simulator(kScanner.setup(), chest(kFits), {.collimator = {.left = 0.3}});
  const auto state = [](Detector& detector) { detector.open_field = Rectangle{3, 10, 290, 200}; };
  const OpenField field = survey(simulator, 0, state).field.open_field(2);
  EXPECT_THAT(field.rows, ::testing::FieldsAre(5, 104));
  EXPECT_THAT(field.on_panel(50, 150).columns, ::testing::FieldsAre(2, 145));
}

TEST(Air, GivesTheDoseAndLeavesARightOneAlone) {
  for (const double photons : {0.0, 5e3, 1e5}) {
    for (const double dose : {0.1, 0.9, 1.0, 1.25}) {
      const FrameSurvey found = survey({kScanner.setup(), chest(kFits), {.photons = photons, .dose = dose}});
      EXPECT_EQ(found.dose_source, DoseSource::air) << photons << ", " << dose;
      EXPECT_NEAR(found.log_dose, std::log(dose), dose == 1 ? 0 : 0.005) << photons << ", " << dose;
    }
  }
}

TEST(Air, AWideObjectIsNone) {
  const auto with_beads = [](double radius, double per_mm) {
    return ball_with_beads().add(Shape::sphere({}, radius, per_mm));
  };
  for (const Phantom& phantom :
       {with_beads(105, 0.02), with_beads(200, 0.005), with_beads(130, 0.002), chest(260), chest(400)}) {
    const Simulator simulator(kScanner.setup(), phantom);
    for (int view = 0; view < 60; view += 4) EXPECT_EQ(survey(simulator, view).log_dose, 0) << view;
  }
}

TEST(Air, NorIsItsThinEdgeOnACoarsePanel) {
  for (int columns = 30; columns < 200; columns += 7) {
    const Scanner coarse{.detector = {.columns = columns, .rows = 72, .pixel_mm = {190.0 / columns, 2}}};
    EXPECT_EQ(survey({coarse.setup(), water_cylinder(200), {.photons = 1e6}}).dose_source, DoseSource::flat) << columns;
  }
}

TEST(Air, ARegionCountsOnlyWhileItSeesAir) {
  const auto in_region = [](Rectangle region) { return [=](Detector& detector) { detector.air_region = region; }; };
  const Simulator simulator(kScanner.setup(), chest(175), {.dose = 0.7});
  const FrameSurvey from_side = survey(simulator, 30, in_region({0, 0, 12, 240}));
  EXPECT_EQ(from_side.dose_source, DoseSource::air_region);
  EXPECT_NEAR(from_side.log_dose, std::log(0.7), 1e-3);
  EXPECT_TRUE(survey(simulator, 0, in_region({0, 0, 12, 240})).air_region_failed);
  const Simulator wide(kScanner.setup(), Phantom{}.add(Shape::cylinder({}, {90, 90, 300}, kWaterPerMm)));
  EXPECT_TRUE(survey(wide, 0, in_region({0, 100, 3, 40})).air_region_failed);
}

TEST(Saturation, ItsLevelIsFoundAtAnyDepth) {
  for (const float level : {4095.0F, 16'383.0F, 30'000.0F, 65'535.0F}) {
    const Simulator simulator(kScanner.setup(), chest(kFits), {.dose = level / 20'000, .full_scale = level});
    EXPECT_EQ(survey(simulator).saturation, level);
    const auto one_number = [](Detector& detector) { detector.flat_field = {{}, Image<float>(300, 240, 41'000)}; };
    EXPECT_EQ(survey(simulator, 0, one_number).saturation, level);
  }
}

TEST(Saturation, AirWithoutNoiseIsNone) {
  const Exposure ideal{.photons = 0, .read_noise = 0, .gain_spread = 0, .shading = false, .dose = 0.5};
  const Scanner coarse{.detector = {.columns = 60, .rows = 40, .pixel_mm = {4, 4}}};
  for (const FrameSurvey& found :
       {survey({kScanner.setup(), chest(kFits), ideal}), survey({coarse.setup(), ball_with_beads(), ideal})}) {
    EXPECT_FALSE(found.correction(1).saturates());
    EXPECT_NEAR(found.log_dose, std::log(0.5), 1e-3);
  }
}

TEST(FrameFaults, MisreadBytesAreNamed) {
  for (const double size : {kFits, kWide}) {
    const Simulator simulator(kScanner.setup(), chest(size), {.breakdown = Breakdown::swapped_bytes});
    EXPECT_THAT(survey(simulator).fault, Optional(HasSubstr("swapped")));
  }
  const Simulator simulator(kScanner.setup(), chest(kFits), {.breakdown = Breakdown::wrong_sign});
  EXPECT_THAT(survey(simulator).fault, Optional(HasSubstr("look like uint16")));

  Image<std::uint16_t> wrapped(300, 240), padded(300, 240);
  const Image<float> integrals = simulator.line_integrals(0);
  for (std::size_t pixel = 0; pixel < integrals.pixels.size(); ++pixel) {
    const float signal = std::exp(-8 * integrals.pixels[pixel]), noise = Noise(1).normal(pixel);
    wrapped.pixels[pixel] = static_cast<std::uint16_t>(std::lround(20'000 * signal + 4 * noise));
    padded.pixels[pixel] = static_cast<std::uint16_t>(256 * std::lround(30 + 100 * signal + 2 * noise) + 255);
  }
  const PixelTables tables(simulator.setup().detector, {});
  EXPECT_THAT(survey_frame(to_frame(wrapped), tables).fault, Optional(HasSubstr("look like int16")));
  EXPECT_EQ(survey_frame(to_frame(padded), tables).fault, std::nullopt);
}

/// What is left out of five views of a body with air on one side, if the middle one's transmissions are changed.
ViewFaults unexposed_if(const std::function<float(float transmission, int column)>& change) {
  const Phantom body = Phantom{}.add(Shape::cylinder({50, 0, 0}, {95, 95, 300}, kWaterPerMm));
  Detector detector = kScanner.detector;
  detector.values = Values::intensity;
  detector.flat_field.flat = {detector.columns, detector.rows, 1};
  const PixelTables tables(detector, {});
  std::array<FrameSurvey, 5> surveys;
  std::array<ReviewedView, 5> views;
  for (int view = 0; view < 5; ++view) {
    Image<float> frame = body.project(pose_on({500, 750}, view, detector.pixel_mm), detector.columns, detector.rows);
    for (int pixel = 0; float& value : frame.pixels) {
      value = view == 2 ? change(std::exp(-value), pixel++ % frame.columns) : std::exp(-value);
    }
    surveys[view] = survey_frame(to_frame(frame), tables);
    views[view] = {.view = view, .angle_deg = 1.0 * view, .survey = &surveys[view]};
  }
  return unexposed_views(views);
}

TEST(UnexposedViews, ARailThatCoversTheOnlyAirIsNotTheTubeGoingOff) {
  const auto rail = [](float depth, int edge_pixels) {
    return [=](float transmission, int column) {
      return transmission * std::exp(-depth * std::clamp(static_cast<float>(120 - column) / edge_pixels, 0.0F, 1.0F));
    };
  };
  EXPECT_TRUE(unexposed_if(rail(3, 30)).empty());
  EXPECT_TRUE(unexposed_if(rail(6, 1)).empty());  // This one passes for a blade.
  EXPECT_TRUE(unexposed_if([](float transmission, int) { return transmission / 50; }).contains(2));
  // An offset alone, as bright as the middle of the body was.
  EXPECT_TRUE(unexposed_if([](float, int) { return 0.025F; }).contains(2));
}

}  // namespace
}  // namespace conestream::test
