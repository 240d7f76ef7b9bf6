#include <gmock/gmock.h>

#include <numeric>
#include <random>

#include "config/config.hpp"
#include "io/images/image_file.hpp"
#include "pipeline/scanner/flat_field_keeper.hpp"
#include "stages/flat_field/darks_and_flats.hpp"
#include "tests/support/refusal.hpp"
#include "tests/support/simulated_scan.hpp"
#include "tests/support/with_files.hpp"

namespace conestream::test {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Frames = std::vector<Frame>;

const Simulator& panel() {
  static const Simulator simulator(small_carm(64, 2, 360), {}, {.defects = {{3, 3, Defect::Kind::stuck}}});
  return simulator;
}

Frames frames_of(Frame (Simulator::*kind)(int) const, int count) {
  Frames frames(count);
  for (int index = 0; index < count; ++index) frames[index] = (panel().*kind)(index);
  return frames;
}

/// As a panel with fewer bits reads it, if it saturates at `ceiling`.
Frame clipped(const Frame& frame, float divisor, float ceiling) {
  Image<std::uint16_t> counts(frame.columns, frame.rows);
  std::ranges::transform(to_image(frame).pixels, counts.pixels.begin(),
                         [&](float value) { return static_cast<std::uint16_t>(std::min(value / divisor, ceiling)); });
  return to_frame(counts);
}

Series series_of(std::string name, const Frames& frames) {
  return {std::move(name), static_cast<int>(frames.size()), [frames](int index) { return frames[index]; }};
}

auto is_finding(Severity severity, const std::string& words) {
  return AllOf(Field(&Finding::severity, severity), Field(&Finding::text, HasSubstr(words)));
}

class StreamedFlatField : public ::testing::Test {
 protected:
  const FlatField& take(const std::string& scan, const Frames& new_darks, const Frames& new_flats) {
    for (int index = 0; const Frame& frame : new_darks) keeper.add(scan, {FrameKind::dark, index++, frame});
    for (int index = 0; const Frame& frame : new_flats) keeper.add(scan, {FrameKind::flat, index++, frame});
    return *keeper.flat_field(scan);
  }

  FlatFieldKeeper keeper{std::make_shared<conestream::Setup>(small_carm(64, 2, 360))};
  Frames darks = frames_of(&Simulator::dark, 8), flats = frames_of(&Simulator::flat, 8);
  const FlatField& truth = panel().setup().detector.flat_field;
};

TEST_F(StreamedFlatField, ExposedDarksAndBlankFlatsAreLeftOutHoweverMany) {
  for (const auto& [good, bad] : {std::pair{7, 1}, {1, 1}, {3, 5}}) {
    Frames some_darks(darks.begin(), darks.begin() + good), some_flats(flats.begin(), flats.begin() + good);
    some_darks.insert(some_darks.begin(), flats.begin(), flats.begin() + bad);
    some_flats.insert(some_flats.end(), darks.begin(), darks.begin() + bad);
    const FlatField& field = take(std::to_string(good), some_darks, some_flats);
    EXPECT_NEAR(field.dark.at(9, 9), truth.dark.at(9, 9), 12) << good;
    EXPECT_NEAR(field.flat.at(9, 9), truth.flat.at(9, 9), 500) << good;
    EXPECT_THAT(field.findings, ElementsAre(is_finding(Severity::correction, "darks were unlike"),
                                            is_finding(Severity::correction, "flats were unlike")));
  }
}

TEST_F(StreamedFlatField, AFaintlyExposedDarkAndACosmicHitAreLeftOut) {
  darks[2] = clipped(flats[0], 25, 65'535);
  Image<float> hit = to_image(darks[5]);
  hit.at(9, 9) = 9000;
  darks[5] = to_frame(hit);
  EXPECT_NEAR(take("a", darks, flats).dark.at(9, 9), truth.dark.at(9, 9), 5);
}

TEST_F(StreamedFlatField, SaturatedFlatsNeverGiveACompleteScan) {
  Frames saturated = flats;
  for (Frame& flat : saturated) flat = clipped(flat, 1, 40'000);
  EXPECT_THAT(take("first", darks, saturated).findings, ElementsAre(is_finding(Severity::failed, "saturated")));
  const FlatField good = take("good", darks, flats);
  EXPECT_THAT(good.findings, IsEmpty());
  EXPECT_EQ(take("bad", {}, saturated).flat, good.flat);
  EXPECT_THAT(keeper.flat_field("later")->findings, ElementsAre(is_finding(Severity::degraded, "saturated")));
  EXPECT_THAT(take("mended", {}, flats).findings, IsEmpty());
}

TEST(CalibrationSet, GivesTheMeanOfAllItsFramesInAnyOrderThoughItHoldsFew) {
  Frames darks = frames_of(&Simulator::dark, 40);
  darks[3] = panel().flat(0);
  FrameMean expected;
  std::vector<int> order(darks.size());
  std::iota(order.begin(), order.end(), 0);
  for (const int index : order) {
    if (index != 3) expected.add(darks[index]);
  }
  const auto mean_in = [&](const std::vector<int>& indices) {
    CalibrationSet set(1);
    for (const int index : indices) set.add({FrameKind::dark, index, darks[index]});
    EXPECT_EQ(set.series().count, CalibrationSet::kFewestHeld);
    std::vector<Finding> findings;
    return set.mean(average_darks(set.series(), 40'000), findings).picture;
  };
  const Image<float> first = mean_in(order);
  EXPECT_NEAR(first.at(9, 9), expected.mean().at(9, 9), 1e-3);
  std::ranges::shuffle(order, std::mt19937(1));
  EXPECT_EQ(mean_in(order), first);

  darks[30] = panel().flat(1);
  EXPECT_NEAR(mean_in(order).at(9, 9), expected.mean().at(9, 9), 5);
}

TEST(Flats, AreFoundSaturatedAtAnyBitDepthAndOnlyThen) {
  for (const int count : {1, 8}) {
    for (const float divisor : {1.0F, 4.0F, 16.0F, 256.0F}) {
      const auto averaging = [&](float ceiling) {
        Frames darks = frames_of(&Simulator::dark, count), flats = frames_of(&Simulator::flat, count);
        for (Frame& frame : darks) frame = clipped(frame, divisor, ceiling / divisor);
        for (Frame& frame : flats) frame = clipped(frame, divisor, ceiling / divisor);
        return [=] { average_flats(series_of("flats", flats), average_darks(series_of("darks", darks), {})); };
      };
      EXPECT_NO_THROW(averaging(65'535)()) << divisor;
      EXPECT_THAT(averaging(41'000), is_refused_with("saturated")) << divisor;
      EXPECT_THAT(averaging(16'383), is_refused_with("saturated")) << divisor;
    }
  }
}

class FlatFieldFiles : public WithFiles {
 protected:
  auto loading(const Frames& darks, const Frames& flats) const {
    for (const auto& [name, frames] : {std::pair{"darks", darks}, {"flats", flats}}) {
      std::filesystem::create_directory(folder / name);
      for (int index = 0; const Frame& frame : frames)
        write_image(folder / name / fmt::format("{}.tif", index++), frame);
    }
    return [file = put("a.yaml", R"(
detector: {columns: 64, rows: 50, pixel_mm: 6, dark: darks, flat: flats}
geometry: {source_to_axis_mm: 500, source_to_detector_mm: 750, views: 2, step_deg: 12}
volume: {size: [2, 2, 2], voxel_mm: 1}
)")] { return load_config(file).detector.flat_field; };
  }
};

// Stored darks and flats are named after these pixels.
TEST_F(FlatFieldFiles, GiveThePlainMeanOfTheGoodFrames) {
  Frames darks = frames_of(&Simulator::dark, 7);
  FrameMean plain;
  for (const Frame& dark : darks) plain.add(dark);
  darks.push_back(panel().flat(0));
  const FlatField field = loading(darks, {panel().flat(1)})();
  EXPECT_EQ(field.dark, plain.mean());
  EXPECT_THAT(field.findings, ElementsAre(is_finding(Severity::correction, "frame 7")));
}

TEST_F(FlatFieldFiles, AreRefusedIfSaturated) {
  EXPECT_THAT(loading({panel().dark(0)}, {clipped(panel().flat(0), 1, 42'000)}),
              is_refused_with("detector.flat", "saturated"));
}

}  // namespace
}  // namespace conestream::test
