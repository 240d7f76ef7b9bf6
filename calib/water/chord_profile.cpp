#include "calib/water/chord_profile.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "calib/water/plane_rays.hpp"
#include "core/error.hpp"
#include "core/support/statistics.hpp"

namespace conestream {
namespace {

constexpr int kMostViews = 120, kMostColumns = 160, kBins = 40, kViewSectors = 12;

using Ray = PlaneRay;

std::vector<Ray> rays_in_plane(const RecordedScan& scan) {
  const Geometry& geometry = scan.setup.geometry;
  const Orbit orbit = fit_orbit(geometry);
  const Projections projections(scan, binning_for(scan.setup.detector, kMostColumns));
  const int count = std::min(geometry.views(), kMostViews);
  std::vector<std::vector<Ray>> views(count);
  tbb::parallel_for(0, count, [&](int index) {
    const int view = index * geometry.views() / count;
    views[index] = plane_rays(projections.at(view), projections.panel(geometry.poses[view]).pose, orbit,
                              index * kViewSectors / count);
  });
  std::vector<Ray> rays;
  for (const std::vector<Ray>& view : views) rays.insert(rays.end(), view.begin(), view.end());
  return rays;
}

[[noreturn]] void refuse() {
  throw InputError("the object reaches the edge of the field of view, and its shadow is not that of a round cylinder");
}

}  // namespace

ChordProfile chord_profile(const RecordedScan& scan) {
  const std::vector<Ray> rays = rays_in_plane(scan);
  if (rays.empty())
    throw InputError("the cylinder is wider than the field of view, and no row lies in the orbit's plane");
  const std::optional<SmoothProfile> found = fit_smooth_profile(rays);
  if (!found) refuse();
  const SmoothProfile& smooth = *found;
  double reach_mm = 0;
  for (const Ray& ray : rays) {
    const double distance = std::abs(ray.distance_from(smooth.center));
    if (std::min(ray.integral, smooth.at(distance)) > SmoothProfile::kThinnest * smooth.at(0))
      reach_mm = std::max(reach_mm, distance);
  }

  // The smooth profile only carries each ray to the middle of its bin. The medians of the bins are the measurement.
  std::vector<std::vector<double>> bins(kBins);
  std::map<std::pair<int, int>, std::vector<double>> groups;
  for (const Ray& ray : rays) {
    const double place = ray.distance_from(smooth.center) / reach_mm;
    if (!(std::abs(place) < 1)) continue;
    bins[static_cast<int>(std::abs(place) * kBins)].push_back(smooth.miss(ray));
    groups[{ray.sector, static_cast<int>(4 * (place + 1))}].push_back(smooth.miss(ray));
  }
  ChordProfile profile{.off_center_mm = norm(smooth.center)};
  for (int bin = 0; bin < kBins; ++bin) {
    if (bins[bin].empty()) continue;
    const double distance = profile.distances_mm.emplace_back((bin + 0.5) / kBins * reach_mm);
    profile.integrals.push_back(smooth.at(distance) + median(bins[bin]));
  }
  if (profile.integrals.size() < kBins / 2) refuse();
  std::vector<double> misses;
  misses.reserve(groups.size());
  for (const auto& [place, group] : groups) misses.push_back(std::abs(median(group)));
  profile.unevenness = median(misses) / smooth.at(0);
  constexpr double kMostUneven = 0.005;
  if (!(profile.unevenness < kMostUneven)) refuse();
  return profile;
}

}  // namespace conestream
