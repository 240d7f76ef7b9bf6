#include <thread>

#include "pipeline/stream/partition.hpp"
#include "pipeline/stream/ring_removal.hpp"
#include "tests/support/refusal.hpp"
#include "tests/support/streaming.hpp"

namespace conestream::test {
namespace {

class Slabs : public StreamedScans {};

TEST_P(Slabs, AddUpToTheWholeVolume) {
  scanner.grid = Grid::centered({40, 40, 75}, {2.4, 2.4, 1.5}, {0, 0, 5});
  scanner.circle.roll_deg = 2;
  const Simulator simulator(scanner.setup(), phantom, {.defects = typical_defects(120, 72)});
  const auto frames = raw_frames(simulator);
  auto setup = simulator.setup();
  setup.gpu.devices = {0, 0};
  std::vector<int> order = range(0, 120);
  order.erase(order.begin() + 40);
  for (const bool rings : {false, true}) {
    setup.corrections.rings = rings;
    auto unsplit = setup;
    unsplit.gpu = {};
    Reconstructor whole(unsplit, GetParam(), Feed::stored);
    const Volume expected = stream(whole, frames, order).volume;
    for (const int slabs : {2, 5}) {
      Reconstructor reconstructor(setup, GetParam(), Feed::live, slabs);
      stream(reconstructor, frames, range(0, 30));
      const Reconstruction result = stream(reconstructor, frames, order);
      EXPECT_LT(largest_difference_hu(result.volume, expected), rounding_hu()) << slabs;
      EXPECT_EQ(result.resident.location, GetParam() == BackendKind::cuda ? Location::gpu : Location::host);
      const auto backend = make_backend(GetParam(), ScanPlan(unsplit), {.batch_views = 1});
      EXPECT_EQ(largest_difference_hu(to_host(*backend, result.resident), result.volume), 0);
    }
  }
}

TEST_P(Slabs, ReadEachStoredFrameOnce) {
  const auto frames = exact_frames(scanner.setup(), phantom);
  Reconstructor reconstructor(scanner.setup(), GetParam(), Feed::stored, 4);
  std::atomic<int> reads = 0;
  reconstructor.begin();
  for (const int view : range(0, 120)) {
    reconstructor.add({view, [&, view] {
                         ++reads;
                         return frames[view];
                       }});
  }
  EXPECT_LT(largest_difference_hu(reconstructor.finish().volume, stored(scanner.angles).volume), rounding_hu());
  EXPECT_EQ(reads, 120);
}

TEST_P(Slabs, CountEachClampedPixelOnce) {
  scanner.grid = Grid::centered({40, 40, 75}, {2.4, 2.4, 1.5});
  const Simulator simulator(scanner.setup(), phantom);
  auto frames = raw_frames(simulator);
  Image<float> spoilt = to_image(frames[9]);
  for (const int row : range(20, 52)) spoilt.at(60, row) = 0;
  frames[9] = to_frame(spoilt);
  auto setup = simulator.setup();
  for (const bool rings : {false, true}) {
    setup.corrections.rings = rings;
    Reconstructor reconstructor(setup, GetParam(), Feed::stored, 5);
    EXPECT_EQ(stream(reconstructor, frames, range(0, 120)).clamped_pixels, 32);
  }
}

TEST_P(Slabs, RingsComeOffAlikeWithAStackAndWithoutOne) {
  auto setup = scanner.setup();
  setup.corrections.rings = true;
  Partition partition = partition_for(setup, GetParam(), false);
  EXPECT_EQ(partition.stack, GetParam() == BackendKind::cuda ? Location::gpu : Location::host);
  const auto frames = exact_frames(setup, phantom);
  const auto flawed = [&](int view) {
    Image<float> integrals = to_image(frames[view]);
    integrals.at(70, 55) += 0.2F;
    return integrals;
  };
  for (const auto location : {std::optional(Location::host), std::optional<Location>()}) {
    partition.stack = location;
    RingRemoval rings(partition, GetParam(), flawed);
    for (int view = 0; view < 120 && location; ++view) std::ranges::copy(flawed(view).pixels, rings.place_for(view));
    rings.remove(range(3, 120));
    std::vector<float> buffer(frames[7].pixel_count());
    const std::span corrected(rings.corrected(7, buffer.data()), buffer.size());
    EXPECT_LT(largest_difference(corrected, to_image(frames[7]).pixels), 0.02);
  }
}

TEST_P(Slabs, TheMiddleSlabsCanBeWatched) {
  const auto frames = exact_frames(scanner.setup(), phantom);
  Reconstructor reconstructor(scanner.setup(), GetParam(), Feed::live, 3);
  reconstructor.begin();
  for (const int view : range(0, 60)) reconstructor.add(projection_of(frames, view));
  while (reconstructor.views_done() < 60) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  EXPECT_TRUE(reconstructor.with_partial_volume([&](const Volume& sum, double per_mm) {
    EXPECT_EQ(sum.location, GetParam() == BackendKind::cuda ? Location::gpu : Location::host);
    EXPECT_NEAR(per_mm * mean_near(Operators(GetParam()).to_host(sum), {0, 0, 2}, 5) / kPerHu, 1000, 30);
  }));
}

TEST_P(Slabs, AGpuMemoryLimitIsKeptOrRefused) {
  if (GetParam() != BackendKind::cuda) GTEST_SKIP() << "the CPU has no such limit";
  scanner.grid = Grid::centered({160, 160, 200}, {0.6, 0.6, 0.5});
  auto setup = scanner.setup();
  const auto frames = exact_frames(setup, phantom);
  setup.gpu.memory_limit = 8'000'000;
  const Partition partition = partition_for(setup, GetParam(), false);
  EXPECT_GT(partition.rounds(), 2);
  EXPECT_LE(partition.memory.gpu, setup.gpu.memory_limit);
  EXPECT_LT(largest_difference_hu(reconstruct(setup, frames, GetParam()).volume, stored(scanner.angles).volume),
            rounding_hu());
  setup.gpu.memory_limit = 100'000;
  EXPECT_THAT([&] { partition_for(setup, GetParam(), false); }, is_refused_with("memory_limit_gb"));
  setup.gpu = {{0, 99}};
  EXPECT_THAT([&] { partition_for(setup, GetParam(), false); }, is_refused_with("GPU 99"));
}

TEST_P(Slabs, BatchesShrinkForAVolumeThatNearlyFillsHostMemory) {
  constexpr std::size_t kSpare = 2'000'000'000;
  if (GetParam() != BackendKind::cpu || host_memory_limit() < 2 * kSpare) GTEST_SKIP() << "needs the CPU and 4 GB";
  const int side = static_cast<int>(std::cbrt((host_memory_limit() - kSpare) / sizeof(float)));
  scanner.detector = {3072, 3072, {0.06, 0.06}, Values::line_integrals};
  scanner.grid = Grid::centered({side, side, side}, 100.0 / side * Vec3{1, 1, 1});
  const Partition partition = partition_for(scanner.setup(), GetParam(), false);
  EXPECT_LT(partition.memory.host, host_memory_limit());
  EXPECT_GT(partition.lanes[0].batch_views, 1);
}

TEST_P(Slabs, AVolumeOfFourTimesTheLimitMatchesARegionMadeAlone) {
  if (GetParam() != BackendKind::cuda || host_memory_limit() < 60e9) GTEST_SKIP() << "needs a GPU and 60 GB of memory";
  constexpr int kSide = 2048, kRegionSide = 96, kFirst[] = {1376, 1176, 1156};
  scanner.detector = {1024, 1024, {0.2, 0.2}, Values::line_integrals};
  scanner.grid = Grid::centered({kSide, kSide, kSide}, 0.05 * Vec3{1, 1, 1});
  auto setup = scanner.setup();
  setup.gpu.memory_limit = 8'000'000'000;
  const auto frames = exact_frames(setup, phantom);
  const Volume whole = reconstruct(setup, frames, GetParam()).volume;

  Grid& region = setup.volume.grid;
  region.origin = region.position(kFirst[0], kFirst[1], kFirst[2]);
  region.size.fill(kRegionSide);
  const Volume alone = reconstruct(setup, frames, GetParam()).volume;
  EXPECT_GT(mean_near(alone, region.center(), 1), 1.9 * kWaterPerMm);
  for (int line = 0; line < kRegionSide * kRegionSide; ++line) {
    const std::size_t start =
        whole.grid.offset(kFirst[0], kFirst[1] + line % kRegionSide, kFirst[2] + line / kRegionSide);
    ASSERT_LT(largest_difference(alone.voxels<float>().subspan(line * kRegionSide, kRegionSide),
                                 whole.voxels<float>().subspan(start)) /
                  kPerHu,
              rounding_hu());
  }
}

RUN_ON_BOTH_BACKENDS(Slabs);

}  // namespace
}  // namespace conestream::test
