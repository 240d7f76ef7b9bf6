#include <queue>
#include <random>

#include "pipeline/finished/region_grower.hpp"
#include "stages/regions/tolls.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/refusal.hpp"
#include "tests/support/voxel_patterns.hpp"

namespace conestream {
namespace {

using test::for_each_voxel;
using test::is_refused_with;
using test::volume_of;

using Flags = std::vector<std::uint8_t>;

Flags flags_of(const Region& region) {
  const Volume mask = to_volume(region.mask);
  return {mask.voxels<std::uint8_t>().begin(), mask.voxels<std::uint8_t>().end()};
}

/// The toll of each voxel of the mask, and kOutsideMask elsewhere.
std::vector<Toll> tolls_in(const Volume& volume, const Flags& mask) {
  std::vector<Toll> tolls(mask.size(), kOutsideMask);
  const RimSearch search = RimSearch::for_grid(volume.grid);
  DepthCounts counts{};
  for_each_voxel(Box::around(volume.grid), [&](int i, int j, int k) {
    const std::size_t at = volume.grid.offset(i, j, k);
    if (mask[at] == 0) return;
    tolls[at] = visit_pixel_type(
        volume.type, [&]<class T>(T) { return depth_code(valley_depth(Voxels<T>(volume), search, {i, j, k})); });
    ++counts[bin_of(tolls[at])];
  });
  const float usual = usual_depth(counts);
  for (Toll& toll : tolls) toll = toll_of(toll, usual);
  return tolls;
}

/// The reference: Dijkstra's search, with a heap.
std::vector<double> path_costs(const Grid& grid, const std::vector<Toll>& tolls, const std::vector<Index3>& starts,
                               int connectivity) {
  const Steps steps = Steps::for_grid(grid, connectivity);
  const int most_axes = connectivity == 6 ? 1 : connectivity == 18 ? 2 : 3;
  std::vector<double> costs(tolls.size(), HUGE_VAL);
  using Entry = std::pair<double, Index3>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> heap;
  const auto reach = [&](Index3 voxel, double cost_before, double length) {
    if (!Box::around(grid).contains(voxel)) return;
    const std::size_t at = grid.offset(voxel[0], voxel[1], voxel[2]);
    const double cost = cost_before + tolls[at] * length;
    if (tolls[at] == kOutsideMask || cost >= costs[at]) return;
    costs[at] = cost;
    heap.emplace(cost, voxel);
  };
  for (const Index3& start : starts) reach(start, 0, 0);
  while (!heap.empty()) {
    const Entry from = heap.top();
    heap.pop();
    for_each_voxel({{-1, -1, -1}, {1, 1, 1}}, [&](int i, int j, int k) {
      const int axes = i * i + j * j + k * k;
      if (axes == 0 || axes > most_axes) return;
      reach({from.second[0] + i, from.second[1] + j, from.second[2] + k}, from.first, steps.length(i, j, k));
    });
  }
  return costs;
}

class RivalSeeds : public test::OnBothBackends {
 protected:
  Region grow(const Volume& volume, const GrowRequest& request) {
    return grower.grow(placed_for(GetParam(), volume), request);
  }

  /// Returns whether the rivals won anything.
  bool expect_cheapest_paths(const Volume& volume, const GrowRequest& request) {
    GrowRequest alone = request;
    alone.against.clear();
    const Flags all = flags_of(grow(volume, alone));
    const std::vector<Toll> tolls = tolls_in(volume, all);
    const std::vector<double> own = path_costs(volume.grid, tolls, request.seeds, request.connectivity);
    const std::vector<double> theirs = path_costs(volume.grid, tolls, request.against, request.connectivity);
    Flags expected(all.size());
    std::ranges::transform(own, theirs, expected.begin(), std::less());
    const Region region = grow(volume, request);
    EXPECT_TRUE(flags_of(region) == expected);
    EXPECT_EQ(region.voxel_count, std::ranges::count(expected, 1));
    return expected != all;
  }

  int between(int least, int most) { return std::uniform_int_distribution(least, most)(random); }

  RegionGrower grower;
  std::mt19937 random{5};
};
RUN_ON_BOTH_BACKENDS(RivalSeeds);

TEST_P(RivalSeeds, EachVoxelGoesToTheCheapestPath) {
  constexpr int kTrials = 48;
  int contested = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    SCOPED_TRACE(trial);
    const Grid grid = Grid::centered({between(6, 75), between(1, 20), between(2, 20)},
                                     {between(1, 4) * 0.5, between(1, 4) * 0.5, between(1, 6) * 0.5});
    // Few values make plateaus and ties, and a high lower end makes a maze.
    const int highest = trial % 5 == 0 ? 2 : 100, connectivity = std::array{6, 18, 26}[trial % 3];
    GrowRequest request{.range = {{0.01 * highest * between(0, connectivity == 6 ? 50 : 75), HUGE_VAL}},
                        .connectivity = connectivity};
    Box box = Box::around(grid);
    if (trial % 4 == 1) request.box = box = {{between(0, 3), 0, between(0, 1)}, box.last};
    for (int n = between(2, 6); n > 0; --n) {
      const Index3 voxel{between(box.first[0], box.last[0]), between(0, box.last[1]),
                         between(box.first[2], box.last[2])};
      if (std::ranges::count(request.seeds, voxel) == 0 && std::ranges::count(request.against, voxel) == 0) {
        (request.seeds.size() <= request.against.size() ? request.seeds : request.against).push_back(voxel);
      }
    }
    const auto value = [&](int i, int j, int k) {
      const Index3 voxel{i, j, k};
      const bool is_start = std::ranges::count(request.seeds, voxel) + std::ranges::count(request.against, voxel) > 0;
      return is_start ? highest : between(0, highest);
    };
    const Volume volume =
        visit_pixel_type(static_cast<PixelType>(trial % 8), [&]<class T>(T) { return volume_of<T>(grid, value); });
    contested += expect_cheapest_paths(volume, request) ? 1 : 0;
  }
  EXPECT_GT(contested, kTrials * 3 / 4);
}

TEST_P(RivalSeeds, AJointDecidesWhereverItIsAndWhateverTheUnit) {
  for (const double noise : {0, 25}) {
    for (const double unit : {1.0, 2e-5}) {
      const int joint = between(10, 24);
      const Volume volume = volume_of<float>({{90, 16, 16}}, [&](int i, int, int) {
        return unit * (1000 + (std::abs(i - joint) < 2 ? 260 : 500) + noise * std::normal_distribution()(random));
      });
      const GrowRequest near{.seeds = {{4, 8, 8}}, .range = {{1100 * unit, HUGE_VAL}}, .against = {{85, 8, 8}}};
      EXPECT_NEAR(grow(volume, near).bounds.last[0], joint, 1);
      EXPECT_NEAR(grow(volume, {.seeds = near.against, .range = near.range, .against = near.seeds}).bounds.first[0],
                  joint, 2);
    }
  }
}

TEST_P(RivalSeeds, APlateauPartsMidwayInMillimetresAndATieGoesToTheRival) {
  const Volume plateau =
      volume_of<std::uint8_t>(Grid::centered({41, 1, 21}, {1, 1, 2}), [](int, int, int) { return 1; });
  const Region along = grow(plateau, {.seeds = {{0, 0, 0}}, .tolerance = 0, .against = {{40, 0, 0}}});
  EXPECT_EQ(along.voxel_count, 20U * 21);
  const Region across = grow(plateau, {.seeds = {{0, 0, 0}}, .tolerance = 0, .against = {{40, 0, 20}}});
  EXPECT_EQ(across.bounds.last, (Index3{39, 0, 19}));
}

TEST_P(RivalSeeds, APathMayWindThroughManyBricksAndPastValuesThatAreNoNumbers) {
  const Volume maze = volume_of<float>({{64, 41, 2}}, [&](int i, int j, int) {
    const bool is_open = j % 2 == 0 || i == (j % 4 == 1 ? 63 : 0);
    return is_open ? between(1, 9) : std::array{NAN, INFINITY, -INFINITY}[between(0, 2)];
  });
  EXPECT_TRUE(expect_cheapest_paths(maze, {.seeds = {{0, 0, 0}}, .range = {{1, 9}}, .against = {{63, 40, 1}}}));
}

TEST_P(RivalSeeds, TheFillAndABoxInMillimetresApplyToWhatIsWon) {
  const Volume hollow =
      volume_of<float>({{40, 9, 9}, {100, 0, 0}}, [](int i, int j, int k) { return i != 5 || j != 4 || k != 4; });
  GrowRequest request{.seeds = {{2, 1, 1}}, .tolerance = 0, .against_mm = {{121, 1, 1}}, .fill_mm = 0};
  EXPECT_EQ(grow(hollow, request).voxel_count, 12U * 81);
  request.box_mm = {Vec3{118.2, -5, 8}, {100.9, 8, 0}};
  EXPECT_EQ(grow(hollow, request).voxel_count, 18U * 81) << "a rival outside the box takes no part";
}

TEST_P(RivalSeeds, NamesWhatIsWrongWithARival) {
  const Volume ramp = volume_of<float>({{8, 8, 8}}, [](int i, int, int) { return i; });
  const auto against = [&](Index3 rival) {
    return [=, this] { grow(ramp, {.seeds = {{5, 2, 3}}, .range = {{2, 9}}, .against = {rival}}); };
  };
  EXPECT_THAT(against({5, 8, 0}), is_refused_with("rival seed 5,8,0", "outside the volume"));
  EXPECT_THAT(against({1, 0, 0}), is_refused_with("rival seed 1,0,0", "value 1", "range"));
  EXPECT_THAT(against({5, 2, 3}), is_refused_with("seed 5,2,3", "also a rival"));
}

}  // namespace
}  // namespace conestream
