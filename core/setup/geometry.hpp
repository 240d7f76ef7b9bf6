#pragma once

#include <optional>
#include <vector>

#include "core/geometry/pose.hpp"
#include "core/setup/fwd.hpp"

namespace conestream {

struct Geometry {
  std::vector<Pose> poses;  ///< One a view, for the pixel grid as delivered.
  /// The angle that the scanner reports at each pose. Empty means the source's own angle about the orbit.
  std::vector<double> angles_deg;
  std::optional<Circle> circle;  ///< What the poses came from, unless from a file.

  int views() const { return static_cast<int>(poses.size()); }
  bool operator==(const Geometry&) const = default;
};

Geometry circular_geometry(const Circle& circle, std::vector<double> angles_deg, const Detector& detector);
std::vector<double> even_angles(int views, double first_deg, double step_deg);

}  // namespace conestream
