#include "calib/beam/cylinder_scan.hpp"

#include <map>

#include "core/error.hpp"
#include "core/support/statistics.hpp"

namespace conestream {
namespace {

constexpr int kViews = 8, kMostColumns = 208;

/// The least distance from the centre at which most rays see air, if there is one.
std::optional<double> edge_of(const std::vector<PlaneRay>& rays, const SmoothProfile& profile, double step_mm) {
  std::map<int, std::vector<double>> rings;
  for (const PlaneRay& ray : rays)
    rings[static_cast<int>(std::abs(ray.distance_from(profile.center)) / step_mm)].push_back(ray.integral);
  for (const auto& [ring, integrals] : rings) {
    // The last rings are left out, so that some rays lie clear of the edge.
    if (rings.contains(ring + 3) && median(integrals) < 0.06 * profile.at(0)) return ring * step_mm;
  }
  return std::nullopt;
}

/// Between the pixels' centres of a picture, at a share of its width and of its height.
double sample(const ProjectionStack& pictures, int view, double x, double y) {
  const double column = x * pictures.columns - 0.5, row = y * pictures.rows - 0.5;
  const int left = std::clamp(static_cast<int>(column), 0, pictures.columns - 2);
  const int top = std::clamp(static_cast<int>(row), 0, pictures.rows - 2);
  const auto along = [&](int line) {
    const float* pixels = pictures.view(view) + std::ptrdiff_t{line} * pictures.columns + left;
    return std::lerp<double>(pixels[0], pixels[1], column - left);
  };
  return std::max(std::lerp(along(top), along(top + 1), row - top), 0.0);
}

}  // namespace

double Cylinder::water_mm(double distance_mm) const {
  constexpr double kPlastic = 1.11;  // PMMA over water, at 60 keV.
  const auto chord = [&](double radius) {
    return 2 * std::sqrt(std::max(radius * radius - distance_mm * distance_mm, 0.0));
  };
  if (std::abs(distance_mm) >= radius_mm) return 0;
  return kPlastic * chord(radius_mm) - (kPlastic - 1) * chord(radius_mm - wall_mm);
}

CylinderScan::CylinderScan(RecordedScan scan) : orbit_(fit_orbit(scan.setup.geometry)) {
  scan.setup.corrections = {};
  const Geometry& geometry = scan.setup.geometry;
  const Projections projections(scan, binning_for(scan.setup.detector, kMostColumns));
  const int count = std::min(geometry.views(), kViews);
  for (int index = 0; index < count; ++index) {
    const int view = (2 * index + 1) * geometry.views() / (2 * count);
    const Pose pose = projections.panel(geometry.poses[view]).pose;
    views_.push_back({pose, nullptr, projections.open_field(view)});
    integrals_.push_back(projections.at(view));
    const std::vector<PlaneRay> rays = plane_rays(integrals_.back(), pose, orbit_, index);
    rays_.insert(rays_.end(), rays.begin(), rays.end());
    ray_spacing_mm_ =
        std::max(norm(pose.column_step), norm(pose.row_step)) * orbit_.radius / norm(pose.center - pose.source);
  }
  const std::optional<SmoothProfile> profile = rays_.empty() ? std::nullopt : fit_smooth_profile(rays_);
  constexpr double kFaintest = 0.1, kUsualPerMm = 0.019;
  if (!profile || profile->at(0) < kFaintest) throw InputError("the rays in the orbit's plane show no water cylinder");
  const std::optional<double> edge_mm = edge_of(rays_, *profile, ray_spacing_mm_);
  shows_edge_ = edge_mm.has_value();
  rough_ = {profile->center, edge_mm.value_or(std::max(profile->at(0) / kUsualPerMm / 2, profile->unit_mm))};
  constexpr double kFewestRays = 12;
  if (rough_.radius_mm < kFewestRays * ray_spacing_mm_) {
    throw InputError("the cylinder must be over {:.3g} mm wide", 2 * kFewestRays * ray_spacing_mm_);
  }
}

// The ray through the middle of the cylinder's end has half of its chord inside. If that ray is out of sight, the rays
// that cut the end's far corner may still show it. Otherwise the end is taken to be some way beyond the beam.
double CylinderScan::reach_mm(double direction) const {
  std::vector<double> reaches;
  for (std::size_t view = 0; view < views_.size(); ++view) {
    const Image<float>& image = integrals_[view];
    const auto integral_at = [&](double mm) -> std::optional<float> {
      const Vec3 point = orbit_.center + rough_.center + Vec3{0, 0, direction * mm};
      const auto [x, y] = views_[view].pose.project(point, image.columns, image.rows);
      if (!(x >= 0 && y >= 0 && x <= image.columns - 1 && y <= image.rows - 1)) return std::nullopt;
      return image.at(static_cast<int>(std::lround(x)), static_cast<int>(std::lround(y)));
    };
    const float whole = integral_at(0).value_or(0);
    const auto where_it_falls_to = [&](float share) {
      double mm = 0;
      while (integral_at(mm).value_or(-1) > share * whole) mm += ray_spacing_mm_;
      return mm;
    };
    const double half_mm = where_it_falls_to(0.5F), corner_mm = where_it_falls_to(0.95F);
    if (integral_at(half_mm)) {
      reaches.push_back(half_mm - ray_spacing_mm_ / 2);
    } else if (integral_at(corner_mm)) {
      reaches.push_back(corner_mm * (1 + 0.8 * rough_.radius_mm / orbit_.radius));
    } else {
      reaches.push_back(half_mm + rough_.radius_mm / 2);
    }
  }
  return median(reaches);
}

Volume CylinderScan::body_of(const Cylinder& cylinder) const {
  constexpr int kSide = 64;
  const double voxel_mm = 2 * cylinder.radius_mm / (kSide - 2), up = reach_mm(1), down = reach_mm(-1);
  const int slices = std::clamp(static_cast<int>((up + down) / voxel_mm), 2, 2 * kSide);
  const Vec3 center = orbit_.center + cylinder.center + Vec3{0, 0, (up - down) / 2};
  const Grid grid = Grid::centered({kSide, kSide, slices},
                                   {voxel_mm, voxel_mm, std::max((up + down) / slices, voxel_mm / 2)}, center);
  Volume body = Volume::zeros(grid, PixelType::float32);
  const double per_mm = Material::water().per_mm(kReferenceKev);
  for (int j = 0; j < kSide; ++j) {
    for (int i = 0; i < kSide; ++i) {
      const Vec3 offset = grid.position(i, j, 0) - center;
      const double inside =
          std::clamp(0.5 + (cylinder.radius_mm - std::hypot(offset.x, offset.y)) / voxel_mm, 0.0, 1.0);
      for (int k = 0; k < slices; ++k) body.voxels<float>()[grid.offset(i, j, k)] = static_cast<float>(inside * per_mm);
    }
  }
  return body;
}

std::vector<double> CylinderScan::scatter(const Cylinder& cylinder, const Spectrum& spectrum,
                                          ScatterEstimator& estimator, ScatterEstimator::Effort effort) const {
  std::vector<ScatterView> views = views_;
  for (ScatterView& view : views) view.spectrum = &spectrum;
  const int columns = integrals_.front().columns, rows = integrals_.front().rows;
  const ProjectionStack pictures = estimator.estimate(body_of(cylinder), views, columns, rows, effort);
  std::vector<double> shares;
  shares.reserve(rays_.size());
  for (const PlaneRay& ray : rays_)
    shares.push_back(sample(pictures, ray.sector, (ray.column + 0.5) / columns, (ray.row + 0.5) / rows));
  return shares;
}

}  // namespace conestream
