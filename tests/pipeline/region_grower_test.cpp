#include "pipeline/finished/region_grower.hpp"

#include <algorithm>
#include <cmath>
#include <future>
#include <random>

#include "tests/support/backends.hpp"
#include "tests/support/refusal.hpp"
#include "tests/support/voxel_patterns.hpp"

namespace conestream {
namespace {

using test::for_each_voxel;
using test::is_refused_with;
using test::volume_of;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

double value_at(const Volume& volume, Index3 voxel) {
  const std::size_t offset = volume.grid.offset(voxel[0], voxel[1], voxel[2]);
  return visit_pixel_type(volume.type, [&]<class T>(T) { return static_cast<double>(volume.voxels<T>()[offset]); });
}

/// The reference: a plain queue. Returns the region's voxels, and marks them in `mask`.
std::vector<Index3> flood_fill(const Volume& volume, const GrowRequest& request, const Volume& mask) {
  const Box box = request.box.value_or(Box::around(volume.grid));
  const int most_axes = request.connectivity == 6 ? 1 : request.connectivity == 18 ? 2 : 3;
  std::vector<Index3> queue;
  const auto reach = [&](Index3 voxel) {
    if (!box.contains(voxel)) return;
    std::uint8_t& marked = mask.voxels<std::uint8_t>()[mask.grid.offset(voxel[0], voxel[1], voxel[2])];
    const double value = value_at(volume, voxel);
    if (marked != 0 || !(value >= request.range->lower && value <= request.range->upper)) return;
    marked = 1;
    queue.push_back(voxel);
  };
  std::ranges::for_each(request.seeds, reach);
  for (std::size_t next = 0; next < queue.size();) {
    const Index3 from = queue[next++];
    for_each_voxel({{-1, -1, -1}, {1, 1, 1}}, [&](int i, int j, int k) {
      if (i * i + j * j + k * k <= most_axes) reach({from[0] + i, from[1] + j, from[2] + k});
    });
  }
  return queue;
}

void expect_statistics(const Region& region, const Volume& volume, const std::vector<Index3>& voxels) {
  const auto count = static_cast<double>(voxels.size());
  Box bounds{voxels[0], voxels[0]};
  Vec3 indices;
  long double sum = 0, squares = 0;
  for (const Index3& voxel : voxels) {
    sum += value_at(volume, voxel);
    indices = indices + Vec3{1.0 * voxel[0], 1.0 * voxel[1], 1.0 * voxel[2]};
    for (int axis = 0; axis < 3; ++axis) {
      bounds.first[axis] = std::min(bounds.first[axis], voxel[axis]);
      bounds.last[axis] = std::max(bounds.last[axis], voxel[axis]);
    }
  }
  const auto mean = static_cast<double>(sum / count);
  for (const Index3& voxel : voxels) squares += std::pow(value_at(volume, voxel) - mean, 2);
  EXPECT_EQ(region.voxel_count, voxels.size());
  EXPECT_EQ(region.bounds, bounds);
  EXPECT_EQ(region.centroid, indices / count);
  EXPECT_NEAR(region.mean, mean, 1e-12 * (1 + std::abs(mean)));
  EXPECT_NEAR(region.deviation, std::sqrt(squares / count), 1e-9);
}

bool same_voxels(const Volume& a, const Volume& b) {
  return std::ranges::equal(a.voxels<std::uint8_t>(), b.voxels<std::uint8_t>());
}

class RegionGrowing : public test::OnBothBackends {
 protected:
  Region grow(const Volume& volume, const GrowRequest& request) {
    return grower.grow(placed_for(GetParam(), volume), request);
  }

  void expect_flood_fill(const Volume& volume, const GrowRequest& request) {
    const Volume expected = Volume::zeros(volume.grid, PixelType::uint8);
    const std::vector<Index3> voxels = flood_fill(volume, request, expected);
    const Region region = grow(volume, request);
    EXPECT_TRUE(same_voxels(to_volume(region.mask), expected));
    expect_statistics(region, volume, voxels);
  }

  int between(int least, int most) { return std::uniform_int_distribution(least, most)(random); }

  Index3 voxel_in(const Box& box) {
    return {between(box.first[0], box.last[0]), between(box.first[1], box.last[1]), between(box.first[2], box.last[2])};
  }

  /// Values from 0 to 99, with 0 at the seeds.
  Volume noise(const Grid& grid, PixelType type, const std::vector<Index3>& seeds) {
    return visit_pixel_type(type, [&]<class T>(T) {
      Volume volume = volume_of<T>(grid, [&](int, int, int) { return random() % 100; });
      for (const auto& [i, j, k] : seeds) volume.voxels<T>()[grid.offset(i, j, k)] = 0;
      return volume;
    });
  }

  RegionGrower grower;
  std::mt19937 random{4};
};
RUN_ON_BOTH_BACKENDS(RegionGrowing);

TEST_P(RegionGrowing, MatchesAFloodFillOnNoise) {
  constexpr int kColumns[] = {1, 2, 31, 63, 64, 65, 97, 128, 131, 193}, kOthers[] = {1, 2, 15, 16, 17, 32, 37};
  for (int trial = 0; trial < 144; ++trial) {
    SCOPED_TRACE(trial);
    const Grid grid{{kColumns[between(0, 9)], kOthers[between(0, 6)], kOthers[between(0, 6)]}};
    GrowRequest request{.connectivity = std::array{6, 18, 26}[trial % 3]};
    // Near the share at which a region first spans the volume, one lost or false link changes the most.
    const int percolating = std::array{31, 14, 10}[trial % 3];
    request.range = {0, 1.0 * (trial % 5 == 0 ? between(0, 99) : percolating + between(-2, 6))};
    if (between(0, 2) == 0) {
      const Index3 first = voxel_in({{}, {grid.size[0] / 3, grid.size[1] / 3, grid.size[2] / 3}});
      request.box = {first, voxel_in({first, Box::around(grid).last})};
    }
    request.seeds.resize(trial % 16 == 0 ? 300 : between(1, 12));
    for (Index3& seed : request.seeds) seed = voxel_in(request.box.value_or(Box::around(grid)));
    expect_flood_fill(noise(grid, static_cast<PixelType>(trial % 8), request.seeds), request);
  }
}

TEST_P(RegionGrowing, KnowsEachNeighbourAtTheCornerOfEightTiles) {
  const Grid grid{{66, 18, 18}};
  for_each_voxel({{63, 15, 15}, {64, 16, 16}}, [&](int i, int j, int k) {
    for_each_voxel({{-1, -1, -1}, {1, 1, 1}}, [&](int di, int dj, int dk) {
      const Volume pair = Volume::zeros(grid, PixelType::uint8);
      pair.voxels<std::uint8_t>()[grid.offset(i, j, k)] = 1;
      pair.voxels<std::uint8_t>()[grid.offset(i + di, j + dj, k + dk)] = 1;
      for (const int connectivity : {6, 18, 26}) {
        expect_flood_fill(pair, {.seeds = {{i, j, k}}, .range = {{1, 1}}, .connectivity = connectivity});
      }
    });
  });
}

TEST_P(RegionGrowing, FollowsOneThinPathThroughTheWholeVolume) {
  const Grid grid{{150, 69, 35}};
  const Volume path = volume_of<std::int16_t>(grid, [](int i, int j, int k) {
    if (k % 2 == 1) return i == 0 && j == (k % 4 == 1 ? 68 : 0);
    return j % 2 == 0 || i == (j % 4 == 1 ? 149 : 0);
  });
  expect_flood_fill(path, {.seeds = {{0, 0, 0}}, .range = {{1, 1}}});
}

TEST_P(RegionGrowing, HoldsTheMostRunsThatATileCanHave) {
  const Volume board = volume_of<float>({{130, 33, 33}}, [](int i, int j, int k) { return (i + j + k) % 2; });
  for (const int connectivity : {6, 18}) {
    expect_flood_fill(board, {.seeds = {{0, 0, 0}}, .range = {{0, 0}}, .connectivity = connectivity});
  }
}

TEST_P(RegionGrowing, KeepsTheDeviationsDigitsBesideALargeMean) {
  const Volume solid = volume_of<std::uint32_t>({{200, 20, 20}}, [&](int, int, int) { return 4e9 + between(0, 3); });
  expect_flood_fill(solid, {.seeds = {{5, 5, 5}}, .range = {{-kInfinity, kInfinity}}});
}

TEST_P(RegionGrowing, ComparesWithTheRangeExactly) {
  const auto count = [&]<class T>(std::vector<T> row, double lower, double upper) {
    const Volume volume = volume_of<T>({{static_cast<int>(row.size()), 1, 1}}, [&](int i, int, int) { return row[i]; });
    return grow(volume, {.seeds = {{1, 0, 0}}, .range = {{lower, upper}}}).voxel_count;
  };
  EXPECT_EQ(count(std::vector{0.7F, 0.75F, 0.8F}, 0.7, 0.8), 1);  // Both floats lie just outside.
  EXPECT_EQ(count(std::vector{0.7F, 0.75F, 0.8F}, 0.7F, 0.8F), 3);
  EXPECT_EQ(count(std::vector{NAN, 0.0F, INFINITY}, -1e300, 1e300), 1);
  EXPECT_EQ(count(std::vector{NAN, 0.0F, INFINITY}, -kInfinity, kInfinity), 2);
  EXPECT_EQ(count(std::vector<std::int16_t>{-2, -1, 0}, -1.5, -0.5), 1);
  EXPECT_EQ(count(std::vector<std::uint8_t>{0, 7, 255}, -1000, 1000), 3);
  EXPECT_EQ(count(std::vector<std::int32_t>{1 << 30, (1 << 30) + 1}, (1 << 30) + 1, 3e9), 1);
}

TEST_P(RegionGrowing, TakesAToleranceAboutTheSeeds) {
  const Volume ramp = volume_of<std::int16_t>({{100, 1, 1}}, [](int i, int, int) { return i - 50; });
  EXPECT_EQ(grow(ramp, {.seeds = {{40, 0, 0}}, .tolerance = 3}).bounds, (Box{{37, 0, 0}, {43, 0, 0}}));
  const Region region = grow(ramp, {.seeds = {{70, 0, 0}, {40, 0, 0}}, .tolerance = 3});
  EXPECT_EQ(region.range.lower, -13);
  EXPECT_EQ(region.range.upper, 23);
  EXPECT_EQ(region.voxel_count, 37);
}

TEST_P(RegionGrowing, WorksInMillimetresOnATurnedGrid) {
  const Grid grid{{20, 20, 20}, {100, 50, -30}, {Vec3{0, 2, 0}, {1, 0, 0}, {0, 0, 5}}};
  const Box block{{2, 3, 4}, {6, 12, 5}};
  const Volume volume = volume_of<float>(grid, [&](int i, int j, int k) { return block.contains({i, j, k}); });
  const Region region = grow(volume, {.seeds_mm = {{102.6, 53.1, -12.4}}, .tolerance = 0});
  EXPECT_EQ(region.bounds, block);
  EXPECT_DOUBLE_EQ(region.millilitres, 1);
  EXPECT_EQ(region.centroid_mm, (Vec3{107.5, 58, -7.5}));
}

TEST_P(RegionGrowing, SaysWhatTheRegionTouches) {
  const Volume bar = volume_of<float>({{9, 9, 9}}, [](int i, int j, int k) { return i >= 2 && j == 4 && k == 4; });
  const auto touches = [&](double value, Index3 seed, std::optional<Box> box) {
    const Region region = grow(bar, {.seeds = {seed}, .range = {{value, value}}, .box = box});
    return std::pair(region.touches_edge, region.touches_box);
  };
  EXPECT_EQ(touches(1, {4, 4, 4}, std::nullopt), std::pair(true, false));
  EXPECT_EQ(touches(1, {4, 4, 4}, Box{{1, 1, 1}, {99, 7, 7}}), std::pair(true, false));
  EXPECT_EQ(touches(1, {4, 4, 4}, Box{{-5, 1, 1}, {7, 7, 7}}), std::pair(false, true));
  EXPECT_EQ(touches(0, {1, 1, 1}, Box{{0, 1, 1}, {3, 3, 3}}), std::pair(true, true));
  const Volume dot = volume_of<float>({{3, 3, 3}}, [](int i, int j, int k) { return i == 1 && j == 1 && k == 1; });
  const Region inner = grow(dot, {.seeds = {{1, 1, 1}}, .tolerance = 0});
  EXPECT_FALSE(inner.touches_edge || inner.touches_box);
}

TEST_P(RegionGrowing, LeavesHeldMasksAloneAndReusesTheOthers) {
  const Volume ramp = volume_of<float>({{70, 20, 20}}, [](int i, int, int) { return i; });
  std::vector<Region> held(5);
  for (int last = 0; last < 5; ++last) held[last] = grow(ramp, {.seeds = {{0, 0, 0}}, .tolerance = last});
  for (const Region& region : held) {
    EXPECT_EQ(std::ranges::count(to_volume(region.mask).voxels<std::uint8_t>(), 1), region.voxel_count);
  }
  const Word* released = held.back().mask.words();
  held.pop_back();
  EXPECT_EQ(grow(ramp, {.seeds = {{0, 0, 0}}, .tolerance = 9}).mask.words(), released);
}

TEST_P(RegionGrowing, NeedsUnderAByteAVoxelForNoisyTissue) {
  const Grid grid{{128, 128, 64}};
  const Volume body = volume_of<std::int16_t>(grid, [&](int i, int j, int) {
    return std::hypot(i - 64, (j - 64) * 1.3) < 60 ? between(0, 80) * (i != 64) : -1000;
  });
  const Region shown = grow(body, {.seeds = {{64, 64, 0}}, .range = {{-100, 100}}});
  grow(body, {.seeds = {{64, 64, 0}}, .range = {{0, 40}}});
  EXPECT_LE(grower.working_bytes(), grid.voxel_count());
}

TEST_P(RegionGrowing, ServesSeveralThreads) {
  const Volume ramp = placed_for(GetParam(), volume_of<float>({{99, 40, 40}}, [](int i, int, int) { return i; }));
  const auto slide = [&](RegionGrower* used, int first) {
    for (int last = first; last < first + 20; ++last) {
      const Region region = used->grow(ramp, {.seeds = {{0, 0, 0}}, .tolerance = last});
      EXPECT_EQ(std::ranges::count(to_volume(region.mask).voxels<std::uint8_t>(), 1), (last + 1) * 1600);
    }
  };
  RegionGrower other;
  std::array sliders{std::async(std::launch::async, slide, &grower, 0),
                     std::async(std::launch::async, slide, &grower, 30),
                     std::async(std::launch::async, slide, &other, 60)};
  for (std::future<void>& slider : sliders) slider.get();
}

TEST_P(RegionGrowing, NamesWhatIsWrongWithARequest) {
  const Volume volume = volume_of<float>({{8, 8, 8}}, [](int i, int, int) { return i == 7 ? NAN : 5; });
  const auto growing = [&](const GrowRequest& request) { return [=, this] { grow(volume, request); }; };
  const std::vector<Index3> seeds{{1, 2, 3}};
  EXPECT_THAT(growing({.tolerance = 1}), is_refused_with("at least one seed"));
  EXPECT_THAT(growing({.seeds = {{1, 8, 3}}, .tolerance = 1}), is_refused_with("seed 1,8,3", "outside the volume"));
  EXPECT_THAT(growing({.seeds_mm = {{1e30, 0, 0}}, .tolerance = 1}), is_refused_with("seed", "outside the volume"));
  EXPECT_THAT(growing({.seeds_mm = {{NAN, 0, 0}}, .tolerance = 1}), is_refused_with("seed", "outside the volume"));
  EXPECT_THAT(growing({.seeds = seeds, .range = {{6, 7}}}), is_refused_with("seed 1,2,3", "value 5", "range"));
  EXPECT_THAT(growing({.seeds = {{7, 0, 0}, {1, 1, 1}}, .tolerance = 1}), is_refused_with("seed 7,0,0", "nan"));
  EXPECT_THAT(growing({.seeds = seeds, .range = {{7, 3}}}), is_refused_with("range is reversed"));
  EXPECT_THAT(growing({.seeds = seeds, .range = {{NAN, 9}}}), is_refused_with("not a number"));
  EXPECT_THAT(growing({.seeds = seeds}), is_refused_with("range", "tolerance"));
  EXPECT_THAT(growing({.seeds = seeds, .range = {{0, 9}}, .tolerance = 1}), is_refused_with("not both"));
  EXPECT_THAT(growing({.seeds = seeds, .tolerance = -1}), is_refused_with("tolerance", "-1"));
  EXPECT_THAT(growing({.seeds = seeds, .tolerance = 1, .connectivity = 8}), is_refused_with("connectivity"));
  const auto in_box = [&](Box box) { return growing({.seeds = seeds, .tolerance = 1, .box = box}); };
  EXPECT_THAT(in_box({{2, 2, 2}, {5, 5, 5}}), is_refused_with("seed", "outside the box"));
  EXPECT_THAT(in_box({{5, 0, 0}, {0, 5, 5}}), is_refused_with("box", "reversed"));
  EXPECT_THAT(in_box({{9, 0, 0}, {12, 5, 5}}), is_refused_with("box", "outside the volume"));
}

TEST_P(RegionGrowing, MatchesAFloodFillBeyondTwoToThe32Voxels) {
  if (GetParam() == BackendKind::cpu) GTEST_SKIP() << "too slow without a GPU";
  // Noise fills the last slices, and a thread leads there from the first voxel. Untouched zeros take no host memory.
  const Grid grid{{2051, 1027, 2045}};
  const Volume volume = Volume::zeros(grid, PixelType::uint8);
  const auto voxels = volume.voxels<std::uint8_t>();
  for_each_voxel({{0, 0, 2036}, Box::around(grid).last},
                 [&](int i, int j, int k) { voxels[grid.offset(i, j, k)] = random() % 100 < 40; });
  for_each_voxel({{}, {0, 0, 2044}}, [&](int i, int j, int k) { voxels[grid.offset(i, j, k)] = 1; });
  for_each_voxel({{0, 0, 2044}, {2050, 0, 2044}}, [&](int i, int j, int k) { voxels[grid.offset(i, j, k)] = 1; });
  expect_flood_fill(volume, {.seeds = {{0, 0, 0}}, .range = {{1, 1}}});
  const Region all = grow(volume, {.seeds = {{0, 0, 0}}, .range = {{0, 1}}});
  EXPECT_EQ(all.voxel_count, grid.voxel_count());
  EXPECT_EQ(all.centroid, (Vec3{1025, 513, 1022}));
}

}  // namespace
}  // namespace conestream
