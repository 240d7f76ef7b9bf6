#include <gmock/gmock.h>

#include <numeric>
#include <random>

#include "pipeline/stream/reconstructor.hpp"
#include "simulator/lagging_panel.hpp"
#include "stages/frames/lag_filter.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/simulated_scan.hpp"

namespace conestream::test {
namespace {

constexpr int kViews = 120;

struct LaggingScan {
  Setup setup;
  std::vector<Frame> prompt, lagging;

  explicit LaggingScan(Exposure exposure = {}) {
    Setup scanner = small_carm(96, kViews, 360);
    scanner.volume = {Grid::centered({64, 64, 4}, {3.5, 3.5, 3.5}), kWaterPerMm};
    const Simulator simulator(scanner, chest(220), std::move(exposure));
    setup = simulator.setup();
    setup.detector.lag = typical_lag(0.04);
    LaggingPanel panel(setup.detector);
    for (int view = 0; view < kViews; ++view) lagging.push_back(panel.read(prompt.emplace_back(simulator.frame(view))));
  }
};

class Lag : public OnBothBackends {
 protected:
  Reconstruction run(const std::vector<Frame>& frames, const std::vector<int>& views, bool corrects) const {
    conestream::Setup setup = scan.setup;
    if (!corrects) setup.detector.lag.clear();
    Reconstructor reconstructor(setup, GetParam(), Reconstructor::Feed::live);
    reconstructor.begin();
    for (const int view : views) reconstructor.add({view, [frame = frames[view]] { return frame; }});
    return reconstructor.finish();
  }

  static float largest_hu(const Reconstruction& one, const Reconstruction& other) {
    const auto a = one.volume.voxels<float>(), b = other.volume.voxels<float>();
    return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0F, std::ranges::max,
                                 [](float x, float y) { return std::abs(x - y); });
  }

  /// The GPU rounds to half precision, in a way that depends on which views share a batch.
  static double rounding_hu() { return GetParam() == BackendKind::cuda ? 2 : 0.02; }

  static std::vector<int> all_views() {
    std::vector<int> views(kViews);
    std::iota(views.begin(), views.end(), 0);
    return views;
  }

  const LaggingScan scan;
};

TEST_P(Lag, IsTakenOut) {
  const Reconstruction truth = run(scan.prompt, all_views(), false), corrected = run(scan.lagging, all_views(), true);
  EXPECT_GT(largest_hu(run(scan.lagging, all_views(), false), truth), 40);
  EXPECT_LT(largest_hu(corrected, truth), 1 + rounding_hu());
  EXPECT_EQ(corrected.status(), ScanStatus::complete);
  EXPECT_THAT(corrected.findings.all(), ::testing::Contains(::testing::Field(&Finding::code, "lag")));
}

TEST_P(Lag, CopesWithLostViewsInAnyOrder) {
  std::vector<int> views = all_views();
  std::erase_if(views, [](int view) { return view == 0 || view == 30 || view == 31 || view == 110; });
  const Reconstruction in_order = run(scan.lagging, views, true);
  EXPECT_LT(largest_hu(in_order, run(scan.prompt, views, false)), 3 + rounding_hu());
  std::swap(views[50], views[55]);
  EXPECT_LT(largest_hu(run(scan.lagging, views, true), in_order), rounding_hu());
  std::ranges::shuffle(views, std::mt19937(1));
  EXPECT_LT(largest_hu(run(scan.lagging, views, true), in_order), rounding_hu());
}

RUN_ON_BOTH_BACKENDS(Lag);

TEST(LagFilter, LeavesSaturatedPixelsAtTheirLevelAndForgetsNan) {
  const LaggingScan scan;
  LagFilter filter(scan.setup.detector);
  for (int view = 0; view < 3; ++view) {
    Image<float> readings = to_image(scan.lagging[view]);
    for (float& reading : readings.pixels) reading = std::min(reading, 30'000.0F);
    if (view == 0) readings.at(48, 37) = NAN;
    const Image<float> corrected = to_image(filter.corrected(to_frame(readings)));
    filter.remember(to_frame(readings));
    EXPECT_EQ(corrected.at(0, 37), 30'000);
    EXPECT_EQ(std::isnan(corrected.at(48, 37)), view == 0);
  }
}

}  // namespace
}  // namespace conestream::test
