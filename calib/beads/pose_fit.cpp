#include "calib/beads/pose_fit.hpp"

#include <Eigen/Eigenvalues>
#include <algorithm>

#include "calib/beads/rigid_motion.hpp"
#include "calib/nonlinear_fit.hpp"
#include "core/support/statistics.hpp"

namespace conestream {
namespace {

// What a scanner may plausibly differ from its drawing.
constexpr double kUsualShift = 0.01;  // Of the distance from source to detector.
constexpr double kUsualTurnDeg = 2;
constexpr double kDepthJitter = 0.02;  // Of that shift, between neighbouring views.

/// The factor on each sighting's miss. Errors of the table add to those of measuring, so the misses set their own
/// scale.
std::vector<double> robust_factors(const Panel& panel, const std::vector<Sighting>& sightings) {
  constexpr double kMedianMiss = 1.18;  // Of a normal error in two dimensions.
  std::vector<double> misses, factors;
  misses.reserve(sightings.size());
  for (const Sighting& sighting : sightings) misses.push_back(sighting.miss(panel) / sighting.spot.error);
  const double scale = std::max(median(misses) / kMedianMiss, 1.0);
  factors.reserve(sightings.size());
  for (std::size_t index = 0; index < sightings.size(); ++index) {
    factors.push_back(std::sqrt(cauchy_weight(misses[index] / scale)) / (scale * sightings[index].spot.error));
  }
  return factors;
}

}  // namespace

Panel Deviation::applied_to(Panel nominal) const {
  const auto part = [&](int first) { return Vec3{values[first], values[first + 1], values[first + 2]}; };
  Pose& pose = nominal.pose;
  pose = {pose.source + part(0), pose.center + part(3), turned_by(pose.column_step, part(6)),
          turned_by(pose.row_step, part(6))};
  return nominal;
}

Deviation fit_pose(const Panel& nominal, const std::vector<Sighting>& sightings, Deviation start,
                   std::optional<double> source_depth_mm) {
  constexpr int kRounds = 4;
  const double usual_shift_mm = kUsualShift * norm(nominal.pose.center - nominal.pose.source);
  for (int round = 0; round < kRounds; ++round) {
    const std::vector<double> factors = robust_factors(start.applied_to(nominal), sightings);
    const auto residuals = [&](const std::vector<double>& values) {
      const Deviation deviation{values};
      const Panel panel = deviation.applied_to(nominal);
      std::vector<double> result = values;
      for (std::size_t index = 0; index < values.size(); ++index)
        result[index] /= index < 6 ? usual_shift_mm : kUsualTurnDeg;
      if (source_depth_mm)
        result.push_back((deviation.source_depth_mm(nominal.pose) - *source_depth_mm) /
                         (kDepthJitter * usual_shift_mm));
      for (std::size_t index = 0; index < sightings.size(); ++index) {
        const Spot miss = spot_of(sightings[index].point, panel) - sightings[index].spot.center;
        result.push_back(factors[index] * miss.column);
        result.push_back(factors[index] * miss.row);
      }
      return result;
    };
    start.values = fit_nonlinear(residuals, start.values);
  }
  return start;
}

bool are_coplanar(const std::vector<Vec3>& points) {
  constexpr double kLeastThickness = 0.1;  // Of the greatest extent.
  Eigen::Vector3d sum = Eigen::Vector3d::Zero();
  Eigen::Matrix3d scatter = Eigen::Matrix3d::Zero();
  for (const Vec3 point : points) {
    const Eigen::Vector3d vector(point.x, point.y, point.z);
    sum += vector;
    scatter += vector * vector.transpose();
  }
  scatter -= sum * sum.transpose() / static_cast<double>(points.size());
  const Eigen::Vector3d variances =
      Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d>().computeDirect(scatter).eigenvalues();
  return !(variances[0] > kLeastThickness * kLeastThickness * variances[2]);
}

}  // namespace conestream
