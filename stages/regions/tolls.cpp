#include "stages/regions/tolls.hpp"

#include <cmath>
#include <limits>
#include <numeric>

namespace conestream {

RimSearch RimSearch::for_grid(const Grid& grid) {
  // From the gap of a facet joint to half of a disc. The limits in voxels suit very coarse and very fine grids.
  constexpr double kReachesMm[kLooks] = {1.5, 3, 6}, kLeast[kLooks] = {1, 1, 2}, kMost[kLooks] = {4, 8, 16};
  RimSearch search{grid.size};
  for (int axis = 0; axis < 3; ++axis) {
    for (int look = 0; look < kLooks; ++look) {
      const double voxels = std::round(kReachesMm[look] / grid.voxel_mm()[axis]);
      search.reaches[axis][look] = static_cast<int>(std::clamp(voxels, kLeast[look], kMost[look]));
    }
  }
  return search;
}

float usual_depth(const DepthCounts& counts) {
  constexpr unsigned kLeastShareOfNoise = 12;  // Valleys that are rarer than one voxel in twelve are no noise.
  const auto all = std::accumulate(counts.begin(), counts.end(), 0ULL);
  const auto wanted = std::max((all - counts[0]) / 2, all / kLeastShareOfNoise);
  int bin = kDepthBins - 1;
  for (auto deeper = counts[bin]; bin > 0 && deeper <= wanted; deeper += counts[bin]) --bin;
  const float middle = depth_of(static_cast<Toll>(1 + bin * kCodesInBin + kCodesInBin / 2));
  using Limits = std::numeric_limits<float>;
  return std::isfinite(middle) ? std::max(middle, Limits::min()) : Limits::max();
}

Steps Steps::for_grid(const Grid& grid, int connectivity) {
  constexpr double kShortest = 8, kLongest = 255;
  const Vec3 voxel = grid.voxel_mm();
  const int most_axes = connectivity == 6 ? 1 : connectivity == 18 ? 2 : 3;
  Steps steps;
  for (unsigned axes = 1; axes < steps.lengths.size(); ++axes) {
    if (std::popcount(axes) > most_axes) continue;
    const double mm = norm({(axes & 1) * voxel.x, (axes >> 1 & 1) * voxel.y, (axes >> 2) * voxel.z});
    const double length = std::round(kShortest * mm / std::min({voxel.x, voxel.y, voxel.z}));
    steps.lengths[axes] = 2 * static_cast<Claim>(std::min(length, kLongest));
  }
  return steps;
}

}  // namespace conestream
