#include "calib/detector/detector.hpp"

#include <gtest/gtest.h>

#include "simulator/lagging_panel.hpp"
#include "tests/support/refusal.hpp"
#include "tests/support/simulated_scan.hpp"

namespace conestream {
namespace {

using test::is_refused_with;
using Kind = Defect::Kind;
using Edit = std::function<void(int index, Image<float>& image)>;

Simulator panel_with(std::vector<Defect> defects = {}) {
  return {test::small_carm(256, 1, 360), {}, {.photons = 20'000, .defects = std::move(defects)}};
}

Series series(const Simulator& panel, Frame (Simulator::*frame)(int) const, const Edit& edit, int count) {
  return {"frames", count, [=, &panel](int index) {
            Image<float> image = to_image((panel.*frame)(index));
            if (edit) edit(index, image);
            return to_frame(image);
          }};
}

Series darks(const Simulator& panel, const Edit& edit = {}, int count = 32) {
  return series(panel, &Simulator::dark, edit, count);
}
Series flats(const Simulator& panel, const Edit& edit = {}, int count = 32) {
  return series(panel, &Simulator::flat, edit, count);
}

/// Multiplies the signal by a factor that depends on the frame, the column and the row.
Edit gain(const std::function<double(int, int, int)>& factor) {
  return [=](int index, Image<float>& image) {
    for (int row = 0; row < image.rows; ++row) {
      for (int column = 0; column < image.columns; ++column) {
        image.at(column, row) = 1000 + (image.at(column, row) - 1000) * factor(index, column, row);
      }
    }
  };
}

long bad_count(const DetectorCalibration& found) { return std::ranges::count(found.bad_pixels().pixels, 255); }

TEST(CalibrateDetector, NamesEachKindOfFlaw) {
  const Simulator panel = panel_with({{0, 0, Kind::dead},
                                      {255, 199, Kind::stuck},
                                      {32, 100, Kind::weak},
                                      {50, 9, Kind::noisy},
                                      {70, 9, Kind::blinking}});
  const Edit leak = [](int, Image<float>& image) { image.at(90, 9) += 9000; };
  const DetectorCalibration found = calibrate_detector(darks(panel, leak), flats(panel, leak));
  EXPECT_EQ(found.flaws.at(0, 0), Flaw::dead);
  EXPECT_EQ(found.flaws.at(255, 199), Flaw::stuck);
  EXPECT_EQ(found.flaws.at(32, 100), Flaw::weak);
  EXPECT_EQ(found.flaws.at(50, 9), Flaw::noisy);
  EXPECT_EQ(found.flaws.at(70, 9), Flaw::blinking);
  EXPECT_EQ(found.flaws.at(90, 9), Flaw::hot);
  EXPECT_EQ(bad_count(found), 6);
}

TEST(CalibrateDetector, GroupsLinesAndClusters) {
  std::vector<Defect> defects{{200, 5, Kind::dead}};
  for (int row = 100; row < 200; ++row) {
    if (row != 150) defects.push_back({40, row, Kind::weak});
  }
  for (int pixel = 0; pixel < 64; ++pixel) defects.push_back({120 + pixel % 8, 64 + pixel / 8, Kind::weak});
  const Simulator panel = panel_with(defects);
  const DetectorCalibration found = calibrate_detector(darks(panel), flats(panel));
  ASSERT_EQ(found.groups.lines.size(), 1U);
  EXPECT_EQ(found.groups.lines[0].height, 100);
  EXPECT_EQ(found.flaws.at(40, 150), Flaw::in_line);
  EXPECT_EQ(found.groups.cluster_sizes, std::vector{64});
  EXPECT_EQ(found.groups.singles, 1);
}

TEST(CalibrateDetector, StrongShadingStepsAndFlickerAreNoFlaws) {
  const Simulator panel = panel_with();
  const Edit shading = gain([](int index, int column, int row) {
    const double step = (column / 52 + row / 115) % 2 == 0 ? 1 : 0.7,
                 vignetting = 1 - std::pow(std::hypot(column - 128, row - 100) / 230, 2);
    return step * vignetting * (0.6 + column / 640.0) * (1 + 0.05 * std::sin(index));
  });
  EXPECT_EQ(bad_count(calibrate_detector(darks(panel), flats(panel, shading))), 0);
}

TEST(CalibrateDetector, HitsAndOddFramesStayOutOfTheAverages) {
  const Simulator panel = panel_with();
  const Edit hit = [](int index, Image<float>& image) { image.at(index, 7) = 60'000; };
  const DetectorCalibration found = calibrate_detector(
      darks(panel, hit), flats(panel, gain([](int index, int, int) { return index == 0 ? 0.3 : 1; })));
  const FlatField& truth = panel.setup().detector.flat_field;
  for (int column = 0; column < 32; ++column) {
    EXPECT_NEAR(found.darks.mean.at(column, 7), truth.dark.at(column, 7), 3);
    EXPECT_NEAR(found.flats.mean.at(column, 7), truth.flat.at(column, 7), 200);
  }
  EXPECT_EQ(found.darks.stray_hits, 32);
  EXPECT_EQ(found.flats.rejected, std::vector{0});
  EXPECT_EQ(bad_count(found), 0);
}

TEST(CalibrateDetector, AFewFramesOrDarksClippedAtZeroStillWork) {
  const Simulator panel = panel_with({{3, 3, Kind::dead}});
  for (const int count : {1, 2, 3, 5})
    EXPECT_EQ(bad_count(calibrate_detector(darks(panel, {}, count), flats(panel, {}, count))), 1) << count;
  const Edit without_offset = [&](int, Image<float>& image) {
    std::ranges::transform(image.pixels, panel.setup().detector.flat_field.dark.pixels, image.pixels.begin(),
                           [](float value, float dark) { return std::max(value - dark, 0.0F); });
  };
  EXPECT_LE(bad_count(calibrate_detector(darks(panel, without_offset), flats(panel, without_offset))),
            256 * 200 / 10'000);
}

/// One dark frame, then so many lit ones, then 60 dark ones.
std::vector<Frame> afterglow_of(const Simulator& panel, std::vector<LagTerm> lag, int lit) {
  Detector detector = panel.setup().detector;
  detector.lag = std::move(lag);
  LaggingPanel lagging(detector);
  std::vector<Frame> frames;
  for (int index = 0; index <= lit + 60; ++index) {
    frames.push_back(lagging.read(index > 0 && index <= lit ? panel.flat(index) : panel.dark(100 + index)));
  }
  return frames;
}

TEST(CalibrateDetector, FitsTheLagToTheAfterglow) {
  const Simulator panel = panel_with();
  const DetectorCalibration known = calibrate_detector(darks(panel), flats(panel));
  const auto fit = [&](const std::vector<Frame>& frames, int first = 0) {
    const auto frame = [&](int index) { return frames[first + index]; };
    return calibrate_lag({"afterglow", static_cast<int>(frames.size()) - first, frame}, known.darks, known.flats).terms;
  };
  // A short flash, a long exposure whose start is not seen, and the dark frames alone.
  for (const auto& [lit, first] : {std::pair{10, 0}, {70, 60}, {70, 71}}) {
    const std::vector<LagTerm> terms = fit(afterglow_of(panel, typical_lag(0.02), lit), first);
    ASSERT_EQ(terms.size(), 2) << first;
    EXPECT_NEAR(terms[0].share, 0.012, 2e-4);
    EXPECT_NEAR(terms[0].decay, 0.4, 0.01);
    EXPECT_NEAR(terms[1].share, 0.008, 2e-4);
    EXPECT_NEAR(terms[1].decay, 0.9, 0.003);
  }
  EXPECT_TRUE(fit(afterglow_of(panel, {}, 10)).empty());
  EXPECT_THAT([&] { calibrate_lag(flats(panel), known.darks, known.flats); }, is_refused_with("beam goes off"));
}

TEST(CalibrateDetector, RefusesAScanGivenAsFlats) {
  const auto scanner = test::small_carm(256, 32, 360);
  const RecordedScan scan = test::simulated_scan(scanner, scanner.geometry, chest(210));
  EXPECT_THAT([&] { calibrate_detector(darks(panel_with()), {"flats", 32, scan.frame}); },
              is_refused_with("shadow moves"));
}

TEST(CalibrateDetector, RefusesFramesThatCannotBeTrusted) {
  const Simulator panel = panel_with();
  const Edit clip = [](int, Image<float>& image) {
    for (float& value : image.pixels) value = std::min(value, 44'000.0F);
  };
  const Edit mixed = gain([](int index, int, int) { return index % 2 == 0 ? 1 : 0.5; });
  const Edit resized = [](int index, Image<float>& image) {
    if (index == 9) image = {4, 4};
  };
  EXPECT_THAT([&] { calibrate_detector(flats(panel), darks(panel)); }, is_refused_with("swapped"));
  EXPECT_THAT([&] { calibrate_detector(darks(panel), darks(panel)); }, is_refused_with("no brighter"));
  EXPECT_THAT([&] { calibrate_detector(darks(panel), flats(panel, clip)); }, is_refused_with("saturated", "44000"));
  EXPECT_THAT([&] { calibrate_detector(darks(panel), flats(panel, mixed)); }, is_refused_with("not alike"));
  EXPECT_THAT([&] { calibrate_detector(darks(panel), flats(panel, resized)); },
              is_refused_with("frame 9", "4 columns"));
}

}  // namespace
}  // namespace conestream
