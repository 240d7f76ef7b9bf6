#include "stages/frames/pixel_tables.hpp"

#include "stages/frames/frame_check.hpp"
#include "stages/survey/frame_survey.hpp"
#include "tests/support/refusal.hpp"
#include "tests/support/scanner.hpp"

namespace conestream::test {
namespace {

Detector panel(float dark, float flat) {
  return {40, 30, {1, 1}, Values::intensity, {Image<float>(40, 30, dark), Image<float>(40, 30, flat)}};
}

TEST(PixelTables, FillsClustersAndCrossingLinesExactlyOnASlope) {
  Detector detector{40, 30, {1, 1}, Values::line_integrals, {}, Image<std::uint8_t>(40, 30)};
  Image<float> slope(40, 30), spoilt(40, 30);
  for (int row = 0; row < 30; ++row) {
    for (int column = 0; column < 40; ++column) {
      const bool is_bad =
          column == 7 || column == 8 || row == 20 || (std::abs(column - 25) < 4 && std::abs(row - 9) < 4);
      slope.at(column, row) = 0.01F * column + 0.03F * row;
      spoilt.at(column, row) = is_bad ? NAN : slope.at(column, row);
      detector.bad_pixels.at(column, row) = is_bad;
    }
  }
  EXPECT_LT(largest_difference(PixelTables(detector, {}).line_integrals(to_frame(spoilt)).pixels, slope.pixels), 1e-6);
}

TEST(PixelTables, RepairsPixelsThatTheFlatShowsToBeDead) {
  Detector detector = panel(100, 1100);
  detector.flat_field.flat.at(5, 5) = 100, detector.flat_field.flat.at(9, 9) = NAN;
  const Image<float> integrals = PixelTables(detector, {}).line_integrals(to_frame(Image<std::uint16_t>(40, 30, 600)));
  EXPECT_LT(largest_difference(integrals.pixels, std::vector(1200, std::log(2))), 1e-6);
}

TEST(PixelTables, RefusesWhatCannotBeACalibration) {
  const auto making = [](const Detector& detector) { return [=] { return PixelTables(detector, {}); }; };
  EXPECT_THAT(making(panel(1100, 100)), is_refused_with("swapped"));
  EXPECT_THAT(making({40, 30}), is_refused_with("detector.flat"));
  Detector inverted = panel(100, 1100);
  inverted.bad_pixels = Image<std::uint8_t>(40, 30, 1);
  EXPECT_THAT(making(inverted), is_refused_with("non-zero must mean bad"));
}

TEST(PixelTables, StarvedPixelsStayNearTheirNeighbours) {
  Image<std::int16_t> counts(40, 30, 2);
  counts.at(4, 4) = -1;
  EXPECT_NEAR(PixelTables(panel(0, 3000), {}).line_integrals(to_frame(counts)).at(4, 4), std::log(6000), 1e-5);
  const Detector logged{40, 30, {1, 1}, Values::line_integrals};
  EXPECT_LT(PixelTables(logged, {}).line_integrals(to_frame(Image<float>(40, 30, INFINITY))).at(4, 4), 12);
}

TEST(PixelTables, TellsAThickPatientFromABlankFrame) {
  const conestream::Setup setup = Scanner{}.setup();
  const Simulator thick(setup, Phantom{}.add(Shape::sphere({}, 215, kWaterPerMm)), {.photons = 0, .read_noise = 0});
  EXPECT_EQ(survey_frame(to_frame(thick.line_integrals(0)), PixelTables(setup.detector, {})).fault, std::nullopt);

  const Detector noisy = panel(0, 40'000);
  Image<float> noise(40, 30);
  for (int pixel = 0; float& value : noise.pixels) value = 5 * Noise(1).normal(pixel++);
  EXPECT_NO_THROW(check_frame_values(to_frame(noise), Values::intensity, noisy.flat_field));
  EXPECT_EQ(survey_frame(to_frame(noise), PixelTables(noisy, {})).fault, "it is blank");
}

TEST(PixelTables, ADoseCountsOnlyBesideTheFlats) {
  Detector detector = panel(0, 3000);
  EXPECT_EQ(PixelTables(detector, {}).log_dose(80), std::nullopt);
  detector.flat_field.dose = 40;
  EXPECT_FLOAT_EQ(PixelTables(detector, {}).log_dose(80).value_or(0), std::log(2));
}

TEST(FrameCheck, TellsIntensitiesFromLineIntegrals) {
  const Image<float> integrals = ball_with_beads().project(Scanner{}.setup().geometry.poses[0], 120, 72);
  const auto checking = [&](float flat_in_frame, Values values, float flat) {
    Image<float> image = integrals;
    for (float& pixel : image.pixels) pixel = flat_in_frame > 0 ? flat_in_frame * std::exp(-pixel) : pixel;
    return [=] { check_frame_values(to_frame(image), values, {{}, Image<float>(120, 72, flat)}); };
  };
  for (const float flat : {1.0F, 40'000.0F}) {
    EXPECT_NO_THROW(checking(flat, Values::intensity, flat)());
    EXPECT_THAT(checking(flat, Values::line_integrals, flat), is_refused_with("set detector.values to intensity"));
    EXPECT_THAT(checking(0, Values::intensity, flat), is_refused_with("set detector.values to line_integrals"));
  }
  EXPECT_NO_THROW(checking(0, Values::line_integrals, 1)());
  EXPECT_THAT(checking(1, Values::intensity, 40'000), is_refused_with("set detector.flat to 1"));
}

TEST(FrameCheck, PassesTheFaintIntensitiesOfAThickObject) {
  const Phantom thick = Phantom{}.add(Shape::sphere({}, 220, kWaterPerMm));
  const Image<float> integrals = thick.project(Scanner{}.setup().geometry.poses[0], 120, 72);
  const auto checking = [&](float flat_in_frame, float flat) {
    Image<float> image = integrals;
    for (float& pixel : image.pixels) pixel = flat_in_frame * std::exp(-pixel);
    return [=] { check_frame_values(to_frame(image), Values::intensity, {{}, Image<float>(120, 72, flat)}); };
  };
  for (const float flat : {1.0F, 40'000.0F}) EXPECT_NO_THROW(checking(flat, flat)());
  EXPECT_THAT(checking(1, 40'000), is_refused_with("set detector.flat to 1"));
}

TEST(FrameCheck, RefusesLogarithmsThatLackTheirMinusSign) {
  const Image<float> integrals = ball_with_beads().project(Scanner{}.setup().geometry.poses[0], 120, 72);
  const auto checking = [&](float factor, float offset) {
    Image<float> image = integrals;
    for (float& pixel : image.pixels) pixel = factor * pixel + offset;
    return [=] { check_frame_values(to_frame(image), Values::line_integrals, {}); };
  };
  EXPECT_THAT(checking(-1, 0), is_refused_with("negate the frames"));
  // A flat at a lower dose makes line integrals negative too.
  for (int tenths = 1; tenths < 40; ++tenths) EXPECT_NO_THROW(checking(1, -0.1F * static_cast<float>(tenths))());
}

}  // namespace
}  // namespace conestream::test
