#include "stages/regions/grow_request.hpp"

#include <algorithm>
#include <climits>
#include <cmath>
#include <string>

#include "core/error.hpp"

namespace conestream {
namespace {

constexpr std::size_t kMostSeeds = 1'000'000;

std::string text_of(Index3 voxel) { return fmt::format("{},{},{}", voxel[0], voxel[1], voxel[2]); }
std::string text_of(const Box& box) { return fmt::format("{} to {}", text_of(box.first), text_of(box.last)); }

Index3 voxel_at(Vec3 point, const Grid& grid, std::string_view role) {
  const Vec3 index = grid.index_of(point);
  Index3 voxel{};
  for (int axis = 0; axis < 3; ++axis) {
    const double nearest = std::floor(index[axis] + 0.5);
    if (!(nearest >= 0 && nearest < grid.size[axis])) {
      throw InputError(
          "the {} at {:g},{:g},{:g} mm (LPS) is outside the volume: that is voxel {:.0f},{:.0f},{:.0f}, "
          "and the voxels are {}",
          role, point.x, point.y, point.z, index.x, index.y, index.z, text_of(Box::around(grid)));
    }
    voxel[axis] = static_cast<int>(nearest);
  }
  return voxel;
}

std::vector<Index3> voxels_in(const Box& box, const Grid& grid, std::vector<Index3> voxels,
                              std::span<const Vec3> points, std::string_view role) {
  for (const Vec3& point : points) voxels.push_back(voxel_at(point, grid, role));
  const Box whole = Box::around(grid);
  for (const Index3& voxel : voxels) {
    if (!whole.contains(voxel)) {
      throw InputError("the {} {} is outside the volume, whose voxels are {}", role, text_of(voxel), text_of(whole));
    }
    if (!box.contains(voxel)) throw InputError("the {} {} is outside the box {}", role, text_of(voxel), text_of(box));
  }
  return voxels;
}

void check_values(ValueRange range, std::span<const Index3> voxels, std::span<const double> values,
                  std::string_view role) {
  for (std::size_t n = 0; n < voxels.size(); ++n) {
    if (!std::isfinite(values[n])) {
      throw InputError("the {} {} has the value {}, which is not a finite number", role, text_of(voxels[n]), values[n]);
    }
    if (values[n] < range.lower || values[n] > range.upper) {
      throw InputError("the {} {} has the value {}, which is outside the range {} to {}", role, text_of(voxels[n]),
                       values[n], range.lower, range.upper);
    }
  }
}

/// The least box of voxels that holds a box along the world's axes. It may reach beyond the volume.
Box voxels_around(const std::array<Vec3, 2>& corners, const Grid& grid) {
  constexpr double kFar = 1e9;
  Box box{{INT_MAX, INT_MAX, INT_MAX}, {INT_MIN, INT_MIN, INT_MIN}};
  for (int corner = 0; corner < 8; ++corner) {
    const Vec3 index = grid.index_of({corners[corner % 2].x, corners[corner / 2 % 2].y, corners[corner / 4].z});
    for (int axis = 0; axis < 3; ++axis) {
      if (!(std::abs(index[axis]) < kFar)) throw InputError("a corner of the box is far outside the volume");
      const int nearest = static_cast<int>(std::floor(index[axis] + 0.5));
      box.first[axis] = std::min(box.first[axis], nearest);
      box.last[axis] = std::max(box.last[axis], nearest);
    }
  }
  return box;
}

}  // namespace

void check_request(const GrowRequest& request) {
  const std::size_t seeds = request.seeds.size() + request.seeds_mm.size();
  if (seeds == 0) throw InputError("a region needs at least one seed");
  if (const std::size_t all = seeds + request.against.size() + request.against_mm.size(); all > kMostSeeds) {
    throw InputError("{} seeds are more than the limit of {}", all, kMostSeeds);
  }
  if (request.box && request.box_mm) throw InputError("a box is given either in voxels or in mm, not both");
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
  if (request.fill_mm && !(*request.fill_mm >= 0)) {
    throw InputError("the fill must be zero or more mm, not {}", *request.fill_mm);
  }
  if (!request.range) return;
  const auto [lower, upper] = *request.range;
  if (std::isnan(lower) || std::isnan(upper)) throw InputError("an end of the range is not a number");
  if (lower > upper) throw InputError("the range is reversed: lower ({}) is above upper ({})", lower, upper);
}

Box search_box(const GrowRequest& request, const Grid& grid) {
  const Box whole = Box::around(grid);
  if (!request.box && !request.box_mm) return whole;
  const Box given = request.box ? *request.box : voxels_around(*request.box_mm, grid);
  Box box = given;
  for (int axis = 0; axis < 3; ++axis) {
    if (box.first[axis] > box.last[axis]) {
      throw InputError("the box {} is reversed: its lowest corner must come first", text_of(given));
    }
    box.first[axis] = std::max(box.first[axis], 0);
    box.last[axis] = std::min(box.last[axis], whole.last[axis]);
    if (box.first[axis] > box.last[axis]) {
      throw InputError("the box {} is outside the volume, whose voxels are {}", text_of(given), text_of(whole));
    }
  }
  return box;
}

std::vector<Index3> seed_voxels(const GrowRequest& request, const Grid& grid, const Box& box) {
  return voxels_in(box, grid, request.seeds, request.seeds_mm, "seed");
}

std::vector<Index3> rival_voxels(const GrowRequest& request, const Grid& grid, const Box& box,
                                 std::span<const Index3> seeds) {
  std::vector<Index3> rivals = voxels_in(Box::around(grid), grid, request.against, request.against_mm, "rival seed");
  std::erase_if(rivals, [&](Index3 rival) { return !box.contains(rival); });
  std::ranges::sort(rivals);
  for (const Index3& seed : seeds) {
    if (std::ranges::binary_search(rivals, seed)) throw InputError("the seed {} is also a rival seed", text_of(seed));
  }
  return rivals;
}

ValueRange search_range(const GrowRequest& request, std::span<const Index3> seeds, std::span<const double> values) {
  const auto [lowest, highest] = std::ranges::minmax(values);
  const ValueRange range =
      request.range ? *request.range : ValueRange{lowest - *request.tolerance, highest + *request.tolerance};
  check_values(range, seeds, values, "seed");
  return range;
}

void check_rival_values(ValueRange range, std::span<const Index3> rivals, std::span<const double> values) {
  check_values(range, rivals, values, "rival seed");
}

}  // namespace conestream
