#include "stages/regions/grow_request.hpp"

#include <algorithm>
#include <cmath>
#include <string>

#include "core/error.hpp"

namespace conestream {
namespace {

constexpr std::size_t kMostSeeds = 1'000'000;

std::string text_of(Index3 voxel) { return fmt::format("{},{},{}", voxel[0], voxel[1], voxel[2]); }
std::string text_of(const Box& box) { return fmt::format("{} to {}", text_of(box.first), text_of(box.last)); }

Index3 voxel_at(Vec3 point, const Grid& grid) {
  const Vec3 index = grid.index_of(point);
  Index3 voxel{};
  for (int axis = 0; axis < 3; ++axis) {
    const double nearest = std::floor(index[axis] + 0.5);
    if (!(nearest >= 0 && nearest < grid.size[axis])) {
      throw InputError(
          "the seed at {:g},{:g},{:g} mm (LPS) is outside the volume: that is voxel {:.0f},{:.0f},{:.0f}, "
          "and the voxels are {}",
          point.x, point.y, point.z, index.x, index.y, index.z, text_of(Box::around(grid)));
    }
    voxel[axis] = static_cast<int>(nearest);
  }
  return voxel;
}

}  // namespace

void check_request(const GrowRequest& request) {
  const std::size_t seeds = request.seeds.size() + request.seeds_mm.size();
  if (seeds == 0) throw InputError("a region needs at least one seed");
  if (seeds > kMostSeeds) throw InputError("{} seeds are more than the limit of {}", seeds, kMostSeeds);
  if (request.connectivity != 6 && request.connectivity != 18 && request.connectivity != 26) {
    throw InputError("the connectivity must be 6, 18 or 26, not {}", request.connectivity);
  }
  if (request.range.has_value() == request.tolerance.has_value()) {
    throw InputError("a region needs either a range (lower and upper) or a tolerance{}",
                     request.range ? ", not both" : "");
  }
  if (request.tolerance && !(*request.tolerance >= 0)) {
    throw InputError("the tolerance must be zero or more, not {}", *request.tolerance);
  }
  if (!request.range) return;
  const auto [lower, upper] = *request.range;
  if (std::isnan(lower) || std::isnan(upper)) throw InputError("an end of the range is not a number");
  if (lower > upper) throw InputError("the range is reversed: lower ({}) is above upper ({})", lower, upper);
}

Box search_box(const GrowRequest& request, const Grid& grid) {
  const Box whole = Box::around(grid);
  if (!request.box) return whole;
  Box box = *request.box;
  for (int axis = 0; axis < 3; ++axis) {
    if (box.first[axis] > box.last[axis]) {
      throw InputError("the box {} is reversed: its lowest corner must come first", text_of(*request.box));
    }
    box.first[axis] = std::max(box.first[axis], 0);
    box.last[axis] = std::min(box.last[axis], whole.last[axis]);
    if (box.first[axis] > box.last[axis]) {
      throw InputError("the box {} is outside the volume, whose voxels are {}", text_of(*request.box), text_of(whole));
    }
  }
  return box;
}

std::vector<Index3> seed_voxels(const GrowRequest& request, const Grid& grid, const Box& box) {
  std::vector<Index3> seeds = request.seeds;
  for (const Vec3& point : request.seeds_mm) seeds.push_back(voxel_at(point, grid));
  const Box whole = Box::around(grid);
  for (const Index3& seed : seeds) {
    if (!whole.contains(seed)) {
      throw InputError("the seed {} is outside the volume, whose voxels are {}", text_of(seed), text_of(whole));
    }
    if (!box.contains(seed)) throw InputError("the seed {} is outside the box {}", text_of(seed), text_of(box));
  }
  return seeds;
}

ValueRange search_range(const GrowRequest& request, std::span<const Index3> seeds, std::span<const double> values) {
  const auto [lowest, highest] = std::ranges::minmax(values);
  const ValueRange range =
      request.range ? *request.range : ValueRange{lowest - *request.tolerance, highest + *request.tolerance};
  for (std::size_t n = 0; n < seeds.size(); ++n) {
    if (!std::isfinite(values[n])) {
      throw InputError("the seed {} has the value {}, which is not a finite number", text_of(seeds[n]), values[n]);
    }
    if (values[n] < range.lower || values[n] > range.upper) {
      throw InputError("the seed {} has the value {}, which is outside the range {} to {}", text_of(seeds[n]),
                       values[n], range.lower, range.upper);
    }
  }
  return range;
}

}  // namespace conestream
