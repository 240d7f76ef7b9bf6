#include "tools/bench/grow_workloads.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

#include "core/support/stopwatch.hpp"
#include "pipeline/finished/region_grower.hpp"

namespace conestream {
namespace {

/// `shape_of_slice(k)` gives a function of (i, j).
template <class Shape>
Volume draw(int side, Shape shape_of_slice) {
  Volume volume = Volume::zeros({{side, side, side}}, PixelType::float32);
  tbb::parallel_for(0, side, [&](int k) {
    auto is_inside = shape_of_slice(k);
    float* voxel = &volume.voxels<float>()[volume.grid.offset(0, 0, k)];
    for (int j = 0; j < side; ++j) {
      for (int i = 0; i < side; ++i) *voxel++ = is_inside(i, j) ? 1 : 0;
    }
  });
  return volume;
}

/// Gives a shape the values of bone with noise, and a joint three slices thick round each of these slices.
void make_bones(const Volume& shape, const std::vector<int>& joints) {
  constexpr float kBone = 1.25F, kJoint = 0.75F, kNoise = 0.04F;
  const Grid& grid = shape.grid;
  tbb::parallel_for(0, grid.size[2], [&](int k) {
    const bool is_joint = std::ranges::any_of(joints, [&](int joint) { return std::abs(k - joint) <= 1; });
    std::mt19937 random(k);
    std::normal_distribution value(is_joint ? kJoint : kBone, kNoise);
    for (float& voxel : shape.voxels<float>().subspan(grid.offset(0, 0, k), grid.offset(0, 0, 1))) {
      if (voxel != 0) voxel = value(random);
    }
  });
}

}  // namespace

double radius_of(Solid solid, double voxels) {
  constexpr double kPi = std::numbers::pi;
  return std::cbrt(voxels / (solid == Solid::cube ? 8 : solid == Solid::cylinder ? 2 * kPi : 4 * kPi / 3));
}

GrowWorkload solid_workload(int side, Solid solid, double radius) {
  const int middle = side / 2;
  const auto square = [=](int index) { return (index - middle) * (index - middle); };
  const Volume volume = draw(side, [=](int k) {
    return [=, z = square(k)](int i, int j) {
      const int x = square(i), y = square(j);
      return (solid == Solid::cube       ? std::max({x, y, z})
              : solid == Solid::cylinder ? std::max(x + y, z)
                                         : x + y + z) <= radius * radius;
    };
  });
  return {volume, {middle, middle, middle}};
}

GrowWorkload serpentine_workload(int side) {
  constexpr int kWidth = 8, kPitch = 16;
  const int last_tube = side / kPitch - 1;
  const Volume volume = draw(side, [=](int k) {
    return [=](int i, int j) {
      const int tube = j / kPitch, layer = k / kPitch;
      const bool beside = j % kPitch >= kWidth, above = k % kPitch >= kWidth;
      if (!beside && !above) return true;
      // The path runs through a layer's tubes upwards or downwards in turn, and leaves each at the other end.
      const bool upwards = layer % 2 == 0;
      const int place = upwards ? tube : last_tube - tube;
      const int left_tube = layer * (last_tube + 1) + (beside && !upwards ? place - 1 : place);
      if (left_tube % 2 == 0 ? i < side - kWidth : i >= kWidth) return false;
      return beside ? !above && tube < last_tube : place == last_tube && layer < last_tube;
    };
  });
  return {volume, {}};
}

GrowWorkload noise_workload(int side) {
  const Volume volume = draw(side, [](int k) {
    return [random = std::mt19937(k)](int, int) mutable { return random() < 0.35 * std::mt19937::max(); };
  });
  // A component with over half of the set voxels is the largest. Should none have that, take the largest seen.
  RegionGrower grower;
  GrowWorkload workload{volume};
  std::uint64_t largest = 0;
  for (int i = 0; i < side && largest < 0.35 / 2 * volume.grid.voxel_count(); ++i) {
    const Index3 seed{i, side / 2, side / 2};
    if (volume.voxels<float>()[volume.grid.offset(seed[0], seed[1], seed[2])] == 0) continue;
    const std::uint64_t count = grower.grow(volume, {.seeds = {seed}, .range = GrowWorkload::kRange}).voxel_count;
    if (count > largest) workload.seed = seed;
    largest = std::max(largest, count);
  }
  return workload;
}

GrowWorkload spine_workload(int side) {
  const int middle = side / 2, bone = side / 8;
  const Volume volume = draw(side, [=](int) {
    return [=](int i, int j) { return (i - middle) * (i - middle) + (j - middle) * (j - middle) <= bone * bone; };
  });
  make_bones(volume, {bone, 2 * bone, 3 * bone, 4 * bone, 5 * bone, 6 * bone, 7 * bone});
  const auto on_axis = [=](double bones) { return Index3{middle, middle, static_cast<int>(bones * bone)}; };
  return {volume, on_axis(3.3), {on_axis(2.3), on_axis(4.3)}};
}

GrowWorkload jointed_sphere_workload(int side) {
  const Volume volume = solid_workload(side, Solid::sphere, 240.0 * side / GrowWorkload::kUsualSide).volume;
  make_bones(volume, {side * 7 / 16});
  return {volume, {side / 2, side / 2, side / 4}, {{side / 2, side / 2, side * 3 / 4}}};
}

void for_each_solid(int side, const std::function<void(Solid, const GrowWorkload&)>& visit) {
  const double scale = static_cast<double>(side) / GrowWorkload::kUsualSide;
  for (const Solid solid : {Solid::cube, Solid::cylinder, Solid::sphere}) {
    for (int millions = 10; millions <= 60; millions += 10) {
      visit(solid, solid_workload(side, solid, scale * radius_of(solid, millions * 1e6)));
    }
  }
}

double median_ms(const std::function<void()>& work) {
  constexpr std::size_t kLeastRuns = 3, kMostRuns = 51;
  constexpr double kEnoughMs = 100;
  work();
  std::vector<double> times;
  for (const Stopwatch all;
       times.size() < kLeastRuns || (times.size() < kMostRuns && all.milliseconds() < kEnoughMs);) {
    const Stopwatch one;
    work();
    times.push_back(one.milliseconds());
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

}  // namespace conestream
