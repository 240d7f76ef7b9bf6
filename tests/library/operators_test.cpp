#include <gmock/gmock.h>

#include <conestream/operators.hpp>
#include <numeric>

namespace conestream {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

TEST(ScanOperators, ProjectACubeThatFdkBringsBack) {
  ScanOperators operators(Config::from_yaml(R"(
detector: {columns: 65, rows: 49, pixel_mm: 3}
geometry: {source_to_axis_mm: 500, source_to_detector_mm: 750, views: 90, step_deg: 4}
volume: {size: [32, 32, 32], voxel_mm: 2})"));
  const std::vector<float> cube(operators.grid().voxel_count(), 0.02F);
  std::vector<float> views(operators.pixel_count()), volume(cube.size());
  operators.project(cube, views);
  EXPECT_NEAR(views[24 * 65 + 32], 64 * 0.02, 1e-3);
  operators.fdk(views, volume);
  EXPECT_NEAR(volume[operators.grid().offset({16, 16, 16})], 0.02, 2e-4);

  ScanOperators one_view({operators.poses()[7]}, 65, 49, operators.grid());
  std::vector<float> view(one_view.pixel_count());
  one_view.project(cube, view);
  one_view.backproject(view, volume);
  const auto dot = [](const auto& a, const auto& b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0); };
  EXPECT_NEAR(dot(cube, volume) / dot(view, view), 1, 0.02);

  EXPECT_THAT([&] { operators.project(cube, views, std::vector{7}); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("must have 3185 values")));
  EXPECT_THAT([&] { one_view.backproject(view, {nullptr, volume.size()}); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("null pointer")));
  EXPECT_THAT([&] { one_view.project(cube, {view.data(), view.size(), true}); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("GPU memory")));
}

}  // namespace
}  // namespace conestream
