#include "calib/water/plane_rays.hpp"

#include "calib/linear_fit.hpp"
#include "calib/nonlinear_fit.hpp"
#include "core/support/statistics.hpp"

namespace conestream {

std::vector<PlaneRay> plane_rays(const Image<float>& integrals, const Pose& pose, const Orbit& orbit, int sector) {
  constexpr float kAir = 0.01F;
  const double steepest = std::max(0.01, norm(pose.row_step) / norm(pose.center - pose.source));
  std::vector<PlaneRay> rays;
  for (int row = 0; row < integrals.rows; ++row) {
    for (int column = 1; column + 1 < integrals.columns; ++column) {
      const Vec3 direction = normalized(pose.pixel(column, row, integrals.columns, integrals.rows) - pose.source);
      const float integral = integrals.at(column, row);
      // Behind a collimator's blade, a row only repeats its last open pixel.
      const bool repeats = integral == integrals.at(column - 1, row) || integral == integrals.at(column + 1, row);
      if (std::abs(dot(direction, orbit.axis)) > steepest || (repeats && integral > kAir)) continue;
      const Vec3 across = normalized(cross(orbit.axis, direction));
      rays.push_back({across, dot(pose.source - orbit.center, across), integral, sector, column, row});
    }
  }
  return rays;
}

// Each round is a linear fit, in which the last two terms say how far the centre is still off.
std::optional<SmoothProfile> fit_smooth_profile(const std::vector<PlaneRay>& rays) {
  constexpr int kRounds = 16, kRoundsUnweighted = 4;
  std::vector<double> integrals, offsets;
  for (const PlaneRay& ray : rays) {
    integrals.push_back(ray.integral);
    offsets.push_back(std::abs(ray.offset));
  }
  const double thinnest = SmoothProfile::kThinnest * quantile(integrals, 0.95);
  SmoothProfile profile{.unit_mm = quantile(offsets, 1)};
  for (int round = 0; round < kRounds; ++round) {
    std::vector<double> misses;
    for (const PlaneRay& ray : thinned(rays, 2000)) misses.push_back(std::abs(profile.miss(ray)));
    const double usual_miss = std::max(median(misses), 1e-4);
    LinearFit fit(SmoothProfile::kTerms + 2);
    for (const PlaneRay& ray : rays) {
      if (ray.integral < thinnest) continue;
      const double s = ray.distance_from(profile.center) / profile.unit_mm;
      fit.add(std::array{1.0, s * s, s * s * s * s, s * ray.across.x, s * ray.across.y}, ray.integral * ray.integral,
              round < kRoundsUnweighted ? 1 : cauchy_weight(profile.miss(ray) / usual_miss));
    }
    const std::vector<double> found = fit.solve();
    const double fall = found[1] + found[2] / 2;
    if (!(found[0] > 0 && fall < 0)) return std::nullopt;
    std::copy_n(found.begin(), SmoothProfile::kTerms, profile.terms.begin());
    profile.center = profile.center - profile.unit_mm / (2 * fall) * Vec3{found[3], found[4], 0};
  }
  return profile;
}

}  // namespace conestream
