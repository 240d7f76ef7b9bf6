#include "stages/plan/orbit.hpp"

#include <algorithm>
#include <array>

#include "core/error.hpp"
#include "core/scan/findings.hpp"
#include "core/setup/geometry.hpp"

namespace conestream {
namespace {

constexpr double kFlattestCircle = 1000;  // Its radius over the distance from source to detector.

// The quick volume is called right within the first limits, and there is none beyond the second.
// Lift and stray are shares of the radius.
constexpr double kPlainTiltDeg = 5, kPlainLift = 0.025, kPlainStray = 0.05;
constexpr double kLargestTiltDeg = 30, kLargestStray = 0.15;
constexpr double kRoundingDeg = 0.01;

using Columns = std::array<Vec3, 3>;

void add_outer_product(Columns& sum, Vec3 a) {
  for (int column = 0; column < 3; ++column) sum[column] = sum[column] + a[column] * a;
}

/// For points near a plane, any two columns of their scatter matrix span it. The largest product is the surest.
Vec3 plane_normal(const std::vector<Pose>& poses, Vec3 mean) {
  Columns scatter{};
  for (const Pose& pose : poses) add_outer_product(scatter, pose.source - mean);
  const Vec3 normal =
      std::max({cross(scatter[0], scatter[1]), cross(scatter[1], scatter[2]), cross(scatter[2], scatter[0])},
               [](Vec3 a, Vec3 b) { return norm(a) < norm(b); });
  return normalized(normal.z < 0 ? -normal : normal);
}

/// On a circle about c, |p|^2 = 2 c.p + constant, which is linear in c. The axis keeps c in the plane.
Vec3 circle_center(const std::vector<Pose>& poses, const Orbit& plane) {
  Columns normal_matrix{};
  Vec3 moments;
  for (const Pose& pose : poses) {
    const Vec3 point = plane.from_axis(pose.source);
    add_outer_product(normal_matrix, point);
    moments = moments + dot(point, point) / 2 * point;
  }
  add_outer_product(normal_matrix, std::sqrt(normal_matrix[0].x + normal_matrix[1].y) * plane.axis);
  return plane.center + coordinates(moments, normal_matrix[0], normal_matrix[1], normal_matrix[2]);
}

void check(const Orbit& orbit, const std::vector<Pose>& poses) {
  if (!(orbit.radius < kFlattestCircle * norm(poses.front().center - poses.front().source))) {
    throw InputError("the trajectory is not a circle about z: its {} sources lie on one line", poses.size());
  }
  if (const double tilt = orbit.tilt_deg(); tilt > kLargestTiltDeg + kRoundingDeg) {
    throw InputError("the trajectory is not a circle about z: its axis is {:.1f} degrees from z, and the limit is {}",
                     tilt, kLargestTiltDeg);
  }
  for (std::size_t view = 0; view < poses.size(); ++view) {
    if (const double stray = orbit.distance_to(poses[view].source); stray > kLargestStray * orbit.radius) {
      throw InputError(
          "the trajectory is not a circle about z: the source of view {} is {:.1f} mm from the best circle, of radius "
          "{:.1f} mm, and the limit is {:.1f} mm",
          view, stray, orbit.radius, kLargestStray * orbit.radius);
    }
  }
}

}  // namespace

bool Orbit::is_tilted() const { return tilt_deg() > kPlainTiltDeg + kRoundingDeg; }

double Orbit::angle_deg_of(Vec3 source) const {
  const Vec3 x = normalized(Vec3{1, 0, 0} - axis.x * axis), y = cross(axis, x);
  return degrees(std::atan2(dot(source - center, x), -dot(source - center, y)));
}

Vec3 Orbit::source_at(double angle_deg) const {
  const Vec3 x = normalized(Vec3{1, 0, 0} - axis.x * axis), y = cross(axis, x);
  return center + radius * (std::sin(radians(angle_deg)) * x - std::cos(radians(angle_deg)) * y);
}

SourceAxes Orbit::axes_at(Vec3 source) const {
  const Vec3 inward = -normalized(from_axis(source));
  return {cross(inward, axis), inward, axis};
}

Pose Orbit::turned(const Pose& pose, double angle_deg) const {
  const auto turn = [&](Vec3 direction) { return rotated(direction, axis, radians(angle_deg)); };
  return {center + turn(pose.source - center), center + turn(pose.center - center), turn(pose.column_step),
          turn(pose.row_step)};
}

Orbit fit_orbit(const Geometry& geometry) {
  if (geometry.circle) return {.radius = geometry.circle->source_to_axis_mm};
  Orbit orbit;
  for (const Pose& pose : geometry.poses) orbit.center = orbit.center + pose.source / geometry.views();
  orbit.axis = plane_normal(geometry.poses, orbit.center);
  orbit.center = circle_center(geometry.poses, orbit);
  for (const Pose& pose : geometry.poses) orbit.radius += norm(orbit.from_axis(pose.source)) / geometry.views();
  check(orbit, geometry.poses);
  for (const Pose& pose : geometry.poses) {
    orbit.stray_mm = std::max(orbit.stray_mm, orbit.distance_to(pose.source));
    orbit.lift_mm = std::max(orbit.lift_mm, std::abs(orbit.height_of(pose.source)));
  }
  return orbit;
}

void report_orbit(const Orbit& orbit, Findings& findings) {
  std::string how;
  if (orbit.is_tilted()) how = fmt::format("is tilted by {:.1f} degrees", orbit.tilt_deg());
  if (orbit.stray_mm > kPlainStray * orbit.radius || orbit.lift_mm > kPlainLift * orbit.radius) {
    how += fmt::format("{}is up to {:.1f} mm from a circle", how.empty() ? "" : " and ", orbit.stray_mm);
  }
  if (how.empty()) return;
  findings.add(Severity::degraded, "approximate_orbit",
               fmt::format("the orbit {}, so the quick volume is approximate; refinement cures that", how));
}

}  // namespace conestream
