#include "stages/motion/path.hpp"

#include <cmath>

namespace conestream {
namespace {

Vec3 mean_of(const Path& path, Vec3 ViewMotion::* part) {
  Vec3 sum;
  for (const ViewMotion& each : path) sum = sum + each.*part;
  return sum / static_cast<double>(path.size());
}

Path without_mean(Path path) {
  for (const auto part : {&ViewMotion::shift_mm, &ViewMotion::turn_deg}) {
    const Vec3 mean = mean_of(path, part);
    for (ViewMotion& each : path) each.*part = each.*part - mean;
  }
  return path;
}

}  // namespace

Path plus(Path path, double weight, const Path& other) {
  for (std::size_t view = 0; view < path.size(); ++view) {
    path[view].shift_mm = path[view].shift_mm + weight * other[view].shift_mm;
    path[view].turn_deg = path[view].turn_deg + weight * other[view].turn_deg;
  }
  return path;
}

std::vector<Pose> seen_from(const Path& path, Vec3 pivot, std::span<const Pose> poses) {
  std::vector<Pose> seen;
  seen.reserve(poses.size());
  for (std::size_t view = 0; view < poses.size(); ++view) {
    const ViewMotion& motion = path[view];
    const double angle_deg = norm(motion.turn_deg);
    const auto direction = [&](Vec3 a) {
      return angle_deg > 0 ? rotated(a, motion.turn_deg / angle_deg, -radians(angle_deg)) : a;
    };
    const auto point = [&](Vec3 a) { return pivot + direction(a - pivot - motion.shift_mm); };
    const Pose& pose = poses[view];
    seen.push_back({point(pose.source), point(pose.center), direction(pose.column_step), direction(pose.row_step)});
  }
  return seen;
}

Path with_mean_and_scale_held(Path path, Vec3 pivot, std::span<const Pose> poses) {
  Path growth(path.size());
  for (std::size_t view = 0; view < path.size(); ++view) growth[view].shift_mm = poses[view].source - pivot;
  growth = without_mean(std::move(growth));
  path = without_mean(std::move(path));
  double along = 0, squares = 0;
  for (std::size_t view = 0; view < path.size(); ++view) {
    along += dot(growth[view].shift_mm, path[view].shift_mm);
    squares += dot(growth[view].shift_mm, growth[view].shift_mm);
  }
  return plus(std::move(path), -along / squares, growth);
}

}  // namespace conestream
