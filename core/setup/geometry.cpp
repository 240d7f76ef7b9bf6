#include "core/setup/geometry.hpp"

#include <utility>

#include "core/setup/detector.hpp"

namespace conestream {

Geometry circular_geometry(const Circle& circle, std::vector<double> angles_deg, const Detector& detector) {
  Geometry geometry{.angles_deg = std::move(angles_deg), .circle = circle};
  for (const double angle : geometry.angles_deg) {
    geometry.poses.push_back(pose_on(circle, angle, detector.pixel_mm, detector.orientation));
  }
  return geometry;
}

std::vector<double> even_angles(int views, double first_deg, double step_deg) {
  std::vector<double> angles(views);
  for (int view = 0; view < views; ++view) angles[view] = first_deg + view * step_deg;
  return angles;
}

}  // namespace conestream
