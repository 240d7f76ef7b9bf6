// The finished volume depends only on which frames arrived.
#include "tests/support/streaming.hpp"

#include <random>
#include <thread>

#include "tests/support/refusal.hpp"

namespace conestream::test {
namespace {

class Streaming : public StreamedScans {};

TEST_P(Streaming, StoredFramesRepeatBitForBit) {
  EXPECT_EQ(largest_difference_hu(stored(scanner.angles).volume, stored(scanner.angles).volume), 0);
}

TEST_P(Streaming, TheBitsAreTheSameIfTheLastBatchWentInBeforeFinish) {
  scanner.angles = even_angles(48, 0, 7.5);  // Two whole batches.
  scanner.grid = Grid::centered({40, 40, 300}, {2.4, 2.4, 0.3});
  const auto frames = exact_frames(scanner.setup(), phantom);
  Reconstructor reconstructor(scanner.setup(), GetParam(), Feed::stored);
  const Volume overlapped = stream(reconstructor, frames, range(0, 48)).volume;
  reconstructor.begin();
  for (const int view : range(0, 48)) reconstructor.add(projection_of(frames, view));
  while (reconstructor.views_done() < 48) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  EXPECT_EQ(largest_difference_hu(reconstructor.finish().volume, overlapped), 0);
  EXPECT_GT(mean_near(overlapped, {}, 10) / kPerHu, 500);
}

TEST_P(Streaming, AnyOrderAndAnyLossMatchTheSurvivorsStored) {
  for (const int views : {120, 74}) {
    scanner.angles = even_angles(views, 15, 3);
    const auto frames = exact_frames(scanner.setup(), phantom);
    Reconstructor reconstructor(scanner.setup(), GetParam(), Feed::live);
    for (int trial = 0; trial < 12; ++trial) {
      std::vector<int> order = range(0, views);
      const auto run = order.begin() + static_cast<int>(random() % (views - 4));
      order.erase(run, run + trial % 4);
      std::ranges::shuffle(order, random);
      order.resize(order.size() - trial / 4);
      const Reconstruction result = stream(reconstructor, frames, order);

      std::ranges::sort(order);
      std::vector<double> angles;
      angles.reserve(order.size());
      for (const int view : order) angles.push_back(scanner.angles[view]);
      EXPECT_LT(largest_difference_hu(result.volume, stored(angles).volume), rounding_hu()) << views << ", " << trial;
      EXPECT_EQ(result.views_used + std::ssize(result.missing_views), views);
      EXPECT_EQ(result.status() == ScanStatus::complete, trial == 0);
    }
  }
}

TEST_P(Streaming, AScanStoppedEarlyIsShortOrFailed) {
  const auto frames = exact_frames(scanner.setup(), phantom);
  Reconstructor reconstructor(scanner.setup(), GetParam(), Feed::live);
  const Reconstruction short_scan = stream(reconstructor, frames, range(0, 70));
  EXPECT_EQ(short_scan.status(), ScanStatus::degraded);
  EXPECT_EQ(short_scan.missing_views, range(70, 120));
  EXPECT_NEAR(mean_near(short_scan.volume, {-28, 0, 0}, 5) / kPerHu, 1000, 6);
  for (const int views : {1, 2, 55}) {
    const Reconstruction too_short = stream(reconstructor, frames, range(0, views));
    EXPECT_EQ(too_short.status(), ScanStatus::failed);
    EXPECT_THAT(too_short.findings.failure(), ::testing::HasSubstr("neither side"));
    EXPECT_TRUE(std::isfinite(mean_near(too_short.volume, {}, 100)));
  }
  EXPECT_EQ(stream(reconstructor, frames, {0, 15, 30, 45, 60, 75, 90, 105}).status(), ScanStatus::failed);
}

TEST_P(Streaming, MeasuredAnglesNearThePlanNeedNoSecondVisit) {
  for (const int views : {180, 105}) {
    scanner.angles = even_angles(views, 0, 2);
    Scanner real = scanner;
    for (double& angle : real.angles) angle += std::uniform_real_distribution(-0.3, 0.3)(random);
    std::vector<int> order = range(0, views);
    std::ranges::shuffle(order, random);
    Reconstructor reconstructor(scanner.setup(), GetParam(), Feed::live);
    const Reconstruction result = stream(reconstructor, exact_frames(real.setup(), phantom), order, real.angles);
    EXPECT_EQ(result.status(), ScanStatus::complete);
    EXPECT_EQ(views_backprojected(result), views);
    EXPECT_LT(largest_difference_hu(result.volume, stored(real.angles).volume), 3);
  }
}

TEST_P(Streaming, MeasuredAnglesFarFromThePlanStillWin) {
  scanner.angles = even_angles(105, 0, 2);
  Scanner real = scanner;
  real.angles = even_angles(105, 77, -2.1);
  const auto frames = exact_frames(real.setup(), phantom);
  Reconstructor reconstructor(scanner.setup(), GetParam(), Feed::live);
  const Reconstruction result = stream(reconstructor, frames, range(0, 105), real.angles);
  EXPECT_EQ(result.status(), ScanStatus::complete);
  EXPECT_LT(largest_difference_hu(result.volume, stored(real.angles).volume), rounding_hu());
  EXPECT_EQ(stream(reconstructor, frames, range(0, 105), std::vector(105, 0.0)).status(), ScanStatus::failed);
}

TEST_P(Streaming, RingCorrectionIsTheSameLiveAndStored) {
  auto setup = Simulator(scanner.setup(), phantom).setup();
  setup.corrections.rings = true;
  const auto frames = raw_frames(Simulator(scanner.setup(), phantom, {.seed = 2}));
  std::vector<int> order = range(0, 120);
  std::ranges::shuffle(order, random);
  Reconstructor reconstructor(setup, GetParam(), Feed::live);
  const Volume expected = reconstruct(setup, frames, GetParam()).volume;
  for (int scan = 0; scan < 2; ++scan) {
    EXPECT_LT(largest_difference_hu(stream(reconstructor, frames, order).volume, expected), 2);
  }
}

TEST_P(Streaming, AResultOutlivesLaterScansAndItsReconstructor) {
  const auto frames = exact_frames(scanner.setup(), phantom);
  std::vector<Volume> results;
  {
    Reconstructor reconstructor(scanner.setup(), GetParam(), Feed::live);
    results.push_back(stream(reconstructor, frames, range(0, 120)).volume);
    for (int scan = 0; scan < 3; ++scan) results.push_back(stream(reconstructor, frames, range(0, 9)).volume);
  }
  EXPECT_LT(largest_difference_hu(results.front(), stored(scanner.angles).volume), rounding_hu());
}

TEST_P(Streaming, AnErrorOrAnAbandonedScanLeavesNoTrace) {
  const auto frames = exact_frames(scanner.setup(), phantom);
  for (const Feed feed : {Feed::live, Feed::stored}) {
    Reconstructor reconstructor(scanner.setup(), GetParam(), feed);
    reconstructor.begin();
    for (const int view : range(0, 120)) {
      reconstructor.add(view == 50 ? Projection{view, []() -> Frame { throw InputError("cut off"); }}
                                   : projection_of(frames, view));
    }
    EXPECT_THAT([&] { reconstructor.finish(); }, is_refused_with("cut off"));
    reconstructor.begin();
    for (const int view : range(0, 37)) reconstructor.add(projection_of(frames, view));
    EXPECT_LT(largest_difference_hu(stream(reconstructor, frames, range(0, 120)).volume, stored(scanner.angles).volume),
              rounding_hu());
  }
}

TEST_P(Streaming, TheVolumeFillsInBeforeTheScanEnds) {
  const auto frames = exact_frames(scanner.setup(), phantom);
  Reconstructor reconstructor(scanner.setup(), GetParam(), Feed::live);
  reconstructor.begin();
  double scale = 0;
  const auto look = [&] {
    return reconstructor.with_partial_volume([&](const Volume&, double per_mm) { scale = per_mm; });
  };
  EXPECT_FALSE(look());
  for (const int view : range(0, 30)) reconstructor.add(projection_of(frames, view));
  while (reconstructor.views_done() < 30) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  EXPECT_TRUE(look());
  EXPECT_NEAR(scale, 4, 1e-6);
}

TEST_P(Streaming, PixelsWithNoLogarithmAreCountedAndStayFinite) {
  const Simulator simulator(scanner.setup(), phantom);
  auto frames = raw_frames(simulator);
  Image<float> spoilt = to_image(frames[9]);
  spoilt.at(60, 36) = 0, spoilt.at(61, 36) = 1, spoilt.at(62, 36) = INFINITY, spoilt.at(63, 36) = -INFINITY;
  frames[9] = to_frame(spoilt);
  const Reconstruction result = reconstruct(simulator.setup(), frames, GetParam());
  EXPECT_EQ(result.clamped_pixels, 4);
  EXPECT_TRUE(std::isfinite(mean_near(result.volume, {}, 100)));
}

TEST_P(Streaming, BlankSaturatedAndNanFramesAreLeftOutAndListed) {
  const Simulator simulator(scanner.setup(), phantom);
  auto frames = raw_frames(simulator);
  Image<float> with_nan = to_image(frames[70]);
  with_nan.at(3, 60) = NAN;
  frames[9] = simulator.dark(0), frames[10] = to_frame(Image<std::uint16_t>(120, 72, 65535)),
  frames[70] = to_frame(with_nan);
  const Reconstruction result = reconstruct(simulator.setup(), frames, GetParam());
  using ::testing::FieldsAre;
  EXPECT_THAT(result.discarded, ::testing::ElementsAre(FieldsAre(9, "it is blank"), FieldsAre(10, "it is saturated"),
                                                       FieldsAre(70, ::testing::HasSubstr("NaN at column 3, row 60"))));
  EXPECT_EQ(result.missing_views, (std::vector{9, 10, 70}));

  std::vector<int> good = range(0, 120);
  std::erase_if(good, [](int view) { return view == 9 || view == 10 || view == 70; });
  Reconstructor reconstructor(simulator.setup(), GetParam(), Feed::live);
  EXPECT_LT(largest_difference_hu(result.volume, stream(reconstructor, frames, good).volume), rounding_hu());
  EXPECT_THAT([&] { stream(reconstructor, frames, {9, 10}); }, is_refused_with("every frame", "blank"));
}

RUN_ON_BOTH_BACKENDS(Streaming);

}  // namespace
}  // namespace conestream::test
