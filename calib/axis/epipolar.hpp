#pragma once

#include <array>
#include <vector>

#include "calib/axis/smooth_view.hpp"
#include "cpu/projection/half_planes.hpp"
#include "stages/filter/virtual_detector.hpp"

namespace conestream {

/// How badly two measurements a and b of the same thing agree.
struct Mismatch {
  double difference = 0;  ///< The sum of (a - b)^2.
  double energy = 0;      ///< The sum of a^2 + b^2.

  Mismatch operator+(const Mismatch& other) const { return {difference + other.difference, energy + other.energy}; }

  /// 0 if they are equal, and 1 if they are unrelated or blank.
  double share() const {
    constexpr double kBlank = 1e-12;
    return (difference + kBlank) / (energy + kBlank);
  }
};

/// Compares two views whose sources face each other through the object.
///
/// Off the middle plane, cone-beam views share no rays, so mirroring one onto the other misplaces whatever is not at
/// half depth. They do share every half plane that the line between the sources bounds. Integrate a view's line
/// integrals across such a half plane, each over the sine of its ray's angle from that line, and the result is the
/// integral over the half plane of the attenuation divided by the distance from the line. That is the same from both
/// ends. Its change from one half plane to the next stresses edges, and is blind to flicker.
class HalfPlanes {
 public:
  /// Fixes the half planes, and how far both panels see into each.
  HalfPlanes(const Panel& first, const Panel& second);

  /// The panels may differ from the constructor's by a pixel or so.
  Mismatch compare(const SmoothView& first_image, const Panel& first, const SmoothView& second_image,
                   const Panel& second) const;

 private:
  std::vector<float> profile(const SmoothView& image, const Panel& panel, Vec3 baseline) const;

  Vec3 baseline_;  ///< The unit vector from the first source to the second.
  /// From one sampled ray's direction to the next: the part along the baseline, and those at 0 and 90 degrees around
  /// it.
  std::array<Vec3, 3> step_;
  std::vector<cpu::HalfPlane> planes_;
  std::vector<float> weights_;  ///< For each sample, the angle that it spans over the sine of its own.
};

}  // namespace conestream
