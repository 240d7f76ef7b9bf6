#include "calib/water/chord_profile.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "calib/linear_fit.hpp"
#include "calib/nonlinear_fit.hpp"
#include "core/error.hpp"
#include "core/support/statistics.hpp"
#include "stages/plan/orbit.hpp"

namespace conestream {
namespace {

constexpr int kMostViews = 120, kMostColumns = 160, kBins = 40, kSectors = 12;
/// A ray with less than this share of the largest integral passes so near the edge that the wall matters.
constexpr double kThinnest = 0.5;

struct Ray {
  Vec3 across;    ///< At right angles to the ray, in the orbit's plane.
  double offset;  ///< From the axis, along `across`.
  double integral;
  int sector;  ///< Of the scan.

  double distance_from(Vec3 center) const { return offset - dot(center, across); }
};

std::vector<Ray> rays_in_plane(const Scan& scan) {
  const Geometry& geometry = scan.setup.geometry;
  const Orbit orbit = fit_orbit(geometry);
  const Projections projections(scan, binning_for(scan.setup.detector, kMostColumns));
  const int count = std::min(geometry.views(), kMostViews);
  std::vector<std::vector<Ray>> views(count);
  tbb::parallel_for(0, count, [&](int index) {
    const int view = index * geometry.views() / count;
    const Image<float> integrals = projections.at(view);
    const Pose pose = projections.panel(geometry.poses[view]).pose;
    const double steepest = std::max(0.01, norm(pose.row_step) / norm(pose.center - pose.source));
    for (int row = 0; row < integrals.rows; ++row) {
      for (int column = 1; column + 1 < integrals.columns; ++column) {
        const Vec3 direction = normalized(pose.pixel(column, row, integrals.columns, integrals.rows) - pose.source);
        const float integral = integrals.at(column, row);
        // Behind a collimator's blade, a row only repeats its last open pixel.
        const bool repeats = integral == integrals.at(column - 1, row) || integral == integrals.at(column + 1, row);
        if (std::abs(dot(direction, orbit.axis)) > steepest || repeats) continue;
        const Vec3 across = normalized(cross(orbit.axis, direction));
        views[index].push_back({across, dot(pose.source - orbit.center, across), integral, index * kSectors / count});
      }
    }
  });
  std::vector<Ray> rays;
  for (const std::vector<Ray>& view : views) rays.insert(rays.end(), view.begin(), view.end());
  return rays;
}

/// A chord's square falls with the square of its distance from the centre. Hardening adds higher powers.
struct SmoothProfile {
  static constexpr int kTerms = 3;

  Vec3 center;
  double unit_mm = 1;
  std::array<double, kTerms> terms{};

  double at(double distance_mm) const {
    const double square = std::pow(distance_mm / unit_mm, 2);
    return std::sqrt(std::max(terms[0] + square * (terms[1] + square * terms[2]), 0.0));
  }
  double miss(const Ray& ray) const { return ray.integral - at(ray.distance_from(center)); }
};

[[noreturn]] void refuse() {
  throw InputError("the object reaches the edge of the field of view, and its shadow is not that of a round cylinder");
}

/// Each round is a linear fit, in which the last two terms say how far the centre is still off.
SmoothProfile fit_smooth_profile(const std::vector<Ray>& rays) {
  constexpr int kRounds = 16, kRoundsUnweighted = 4;
  std::vector<double> integrals, offsets;
  for (const Ray& ray : rays) {
    integrals.push_back(ray.integral);
    offsets.push_back(std::abs(ray.offset));
  }
  const double thinnest = kThinnest * quantile(integrals, 0.95);
  SmoothProfile profile{.unit_mm = quantile(offsets, 1)};
  for (int round = 0; round < kRounds; ++round) {
    std::vector<double> misses;
    for (const Ray& ray : thinned(rays, 2000)) misses.push_back(std::abs(profile.miss(ray)));
    const double usual_miss = std::max(median(misses), 1e-4);
    LinearFit fit(SmoothProfile::kTerms + 2);
    for (const Ray& ray : rays) {
      if (ray.integral < thinnest) continue;
      const double s = ray.distance_from(profile.center) / profile.unit_mm;
      fit.add(std::array{1.0, s * s, s * s * s * s, s * ray.across.x, s * ray.across.y}, ray.integral * ray.integral,
              round < kRoundsUnweighted ? 1 : cauchy_weight(profile.miss(ray) / usual_miss));
    }
    const std::vector<double> found = fit.solve();
    const double fall = found[1] + found[2] / 2;
    if (!(found[0] > 0 && fall < 0)) refuse();
    std::copy_n(found.begin(), SmoothProfile::kTerms, profile.terms.begin());
    profile.center = profile.center - profile.unit_mm / (2 * fall) * Vec3{found[3], found[4], 0};
  }
  return profile;
}

}  // namespace

ChordProfile chord_profile(const Scan& scan) {
  const std::vector<Ray> rays = rays_in_plane(scan);
  if (rays.empty())
    throw InputError("the cylinder is wider than the field of view, and no row lies in the orbit's plane");
  const SmoothProfile smooth = fit_smooth_profile(rays);
  double reach_mm = 0;
  for (const Ray& ray : rays) {
    const double distance = std::abs(ray.distance_from(smooth.center));
    if (std::min(ray.integral, smooth.at(distance)) > kThinnest * smooth.at(0)) reach_mm = std::max(reach_mm, distance);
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
