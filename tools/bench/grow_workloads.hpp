#pragma once

#include <functional>
#include <string_view>

#include "core/region.hpp"

namespace conestream {

/// A float32 cube in host memory that holds about 1 in a shape and 0 elsewhere, and a seed in the shape.
struct GrowWorkload {
  static constexpr int kUsualSide = 512;
  static constexpr ValueRange kRange{0.5, 1.5};

  Volume volume;
  Index3 seed{};
  std::vector<Index3> rivals;
};

/// The cylinder is as long as it is wide.
enum class Solid { cube, cylinder, sphere };

constexpr std::string_view name_of(Solid solid) {
  return solid == Solid::cube ? "cube" : solid == Solid::cylinder ? "cylinder" : "sphere";
}

/// Half the width of a solid of that many voxels.
double radius_of(Solid solid, double voxels);

GrowWorkload solid_workload(int side, Solid solid, double radius);

/// Each solid with 10, 20 and so on to 60 million voxels at the usual side, and in proportion at any other.
void for_each_solid(int side, const std::function<void(Solid, const GrowWorkload&)>& visit);

/// One path of 8x8 tubes along the first axis, 16 voxels apart and joined at their ends. `side` is a multiple of 16.
GrowWorkload serpentine_workload(int side);

/// 35% of the voxels at random, with the seed in the largest component.
GrowWorkload noise_workload(int side);

/// A noisy column of eight bones, a quarter of the side wide. Their joints are darker, but in the range. The seed is in
/// one bone and a rival in each of its neighbours, and no joint is midway between them.
GrowWorkload spine_workload(int side);

/// A noisy sphere that nearly fills the volume, with one such joint, a seed and a rival.
GrowWorkload jointed_sphere_workload(int side);

/// Wall time, after one call to warm up. Quick work is repeated more often.
double median_ms(const std::function<void()>& work);

}  // namespace conestream
