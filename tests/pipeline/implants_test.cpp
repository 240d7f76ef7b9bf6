#include "pipeline/finished/implants.hpp"

#include <gtest/gtest.h>
#include <tbb/task_arena.h>

#include "tests/support/voxel_patterns.hpp"

/// tests/cli/test_implants.py has whole constructs. These are quick enough for the sanitizers.
namespace conestream {
namespace {

constexpr Vec3 kHead{-8, 14, -6}, kTip{5, -16, 4};

/// Two titanium screws of 6 mm that end at a steel rod along z, with edges a millimetre soft.
Volume two_screws_on_a_rod(const Grid& grid) {
  const auto share_in = [](Vec3 point, Vec3 from, Vec3 to) {
    const double along = dot(point - from, normalized(to - from));
    const double depth =
        std::min({3 - norm(cross(point - from, normalized(to - from))), along, norm(to - from) - along});
    return std::clamp(depth + 0.5, 0.0, 1.0);
  };
  return test::volume_of<std::int16_t>(grid, [&](int i, int j, int k) {
    const Vec3 point = grid.position(i, j, k), up{0, 0, 15};
    return std::max({11'500 * share_in(point, kHead, kTip), 11'500 * share_in(point, kHead + up, kTip + up),
                     32'000 * share_in(point, {-9, 17, -60}, {-9, 17, 60})});
  });
}

TEST(Implants, AreFoundOnAShearedMirroredGridWithAnyNumberOfThreads) {
  Grid grid{{40, 50, 50}, {}, {Vec3{-0.9, 0, 0}, {0, 0, 1.1}, {0, 1, 0.2}}};
  grid.origin = -grid.center();
  const Volume volume = two_screws_on_a_rod(grid);
  const std::vector<Implant> implants = find_implants(volume, true);
  ASSERT_EQ(implants.size(), 3U);
  const Implant& lower = implants[1];
  EXPECT_TRUE(lower.kind == ImplantKind::screw && lower.has_head && !lower.leaves_field);
  EXPECT_LT(norm(lower.path_mm.front() - kHead), 1);
  EXPECT_LT(norm(lower.path_mm.back() - kTip), 0.5);
  EXPECT_NEAR(lower.diameter_mm, 6, 0.3);
  EXPECT_TRUE(implants[2].kind == ImplantKind::rod && implants[2].leaves_field);
  EXPECT_TRUE(implants == tbb::task_arena(1).execute([&] { return find_implants(volume, true); }));
}

TEST(Implants, AreFoundAlikeInFloatsAndIntegers) {
  const Grid grid = Grid::centered({40, 50, 50}, {1, 1, 1});
  const Volume integers = two_screws_on_a_rod(grid), floats = Volume::zeros(grid, PixelType::float32);
  std::ranges::copy(integers.voxels<std::int16_t>(), floats.voxels<float>().begin());
  const std::vector<Implant> implants = find_implants(floats, true);
  EXPECT_EQ(implants.size(), 3U);
  EXPECT_TRUE(implants == find_implants(integers, true));
}

}  // namespace
}  // namespace conestream
