#include <future>

#include "service/archive/scan_library.hpp"
#include "service/monitor/live_preview.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/service_bench.hpp"

namespace conestream::test {
namespace {

class Library : public OnBothBackends {
 protected:
  const Simulator scanner = tiny_scanner();
  const GrowRequest bead{.seeds_mm = {{10, 5, 0}}, .range = ValueRange{2 * kWaterPerMm, 1}};
};

TEST_P(Library, GrowsOnTheBackEndsOwnVolumeWhileTheNextScanStreamsIn) {
  ServiceBench bench({scanner.setup()}, {GetParam()});
  ScanLibrary library(bench.archive.root(), GetParam(), bench.monitor);
  bench.views("first", scanner);
  const Volume volume = library.volume({"first"});
  EXPECT_EQ(volume.data, bench.monitor.state().latest->result.resident.data);
  EXPECT_EQ(volume.location, GetParam() == BackendKind::cuda ? Location::gpu : Location::host);
  const Region alone = library.grow({"first"}, bead).region;
  EXPECT_EQ(alone.mask.location, volume.location);
  EXPECT_NEAR(alone.millilitres, 4.0 / 3 * std::numbers::pi * 0.7 * 0.7 * 0.7, 0.2);

  auto streaming = std::async(std::launch::async, [&] { bench.views("second", scanner, 0, kViews - 1); });
  const auto backprojected = [&] {
    const auto live = bench.monitor.state().live;
    return live && live->views_done() == kViews - 1;
  };
  do {
    const Region meanwhile = library.grow({"first"}, bead).region;
    ASSERT_EQ(meanwhile.voxel_count, alone.voxel_count);
    ASSERT_NEAR(meanwhile.mean, alone.mean, 1e-9);
  } while (!backprojected());
  streaming.get();
  bench.views("second", scanner, kViews - 1);
  EXPECT_LT(largest_difference(bench.volume("second"), bench.volume("first")), 4e-5);
}

TEST_P(Library, OpensAnEarlierScanWhereTheBackEndWorks) {
  ServiceBench bench({scanner.setup()}, {GetParam()});
  ScanLibrary library(bench.archive.root(), GetParam(), bench.monitor);
  bench.views("first", scanner);
  const Region fresh = library.grow({"first"}, bead).region;
  bench.views("second", tiny_scanner(0.03));
  bench.wait_for_files();
  const Region earlier = library.grow({"first"}, bead).region;
  EXPECT_EQ(earlier.mask.location, fresh.mask.location);
  EXPECT_EQ(earlier.voxel_count, fresh.voxel_count);
  EXPECT_THROW(library.grow({"third"}, bead), NotFound);
}

TEST_P(Library, ACoarsePreviewKeepsPlaceAndValue) {
  conestream::Setup setup = scanner.setup();
  setup.volume.grid = Grid::centered({131, 40, 130}, {0.5, 1.5, 0.4});
  setup.patient_position = PatientPosition::ffs;
  ServiceBench bench({setup}, {GetParam()});
  bench.views("a", scanner, 1);
  const LiveScan live = *bench.monitor.state().live;
  while (live.views_done() < kViews - 1) std::this_thread::yield();
  Renderer renderer;
  const Volume preview = coarse_live_volume(bench.monitor, live, renderer);
  EXPECT_EQ(preview.grid.size, (Index3{65, 40, 65}));
  const Region found = RegionGrower().grow(preview, {.seeds_mm = {{-10, 5, 0}}, .range = bead.range});
  EXPECT_LT(norm(found.centroid_mm - Vec3{-10, 5, 0}), 0.15);
  bench.end("a");
  EXPECT_FALSE(coarse_live_volume(bench.monitor, live, renderer).data);
}

RUN_ON_BOTH_BACKENDS(Library);

}  // namespace
}  // namespace conestream::test
