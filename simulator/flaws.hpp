#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/frame.hpp"
#include "core/setup/detector.hpp"
#include "core/setup/geometry.hpp"
#include "stages/frames/open_field.hpp"

namespace conestream {

struct Defect {
  enum class Kind {
    dead,      ///< Reads its dark level.
    stuck,     ///< Reads full scale.
    weak,      ///< Has 40% to 70% of its gain.
    noisy,     ///< Has a read noise of 1% of the flat.
    blinking,  ///< Its dark level jumps by 1% of the flat in a third of the frames.
  };

  int column = 0, row = 0;
  Kind kind = Kind::dead;
};

/// One pixel in 2,000 of all kinds, two 3x3 clusters, a dead column and half a dead row.
std::vector<Defect> typical_defects(int columns, int rows, std::uint64_t seed = 1);

/// Lengths are shares of the panel's width, or for the upper and lower blade, of its height.
struct Collimator {
  double left = 0, right = 0, top = 0, bottom = 0;  ///< How far each straight blade reaches in.
  double turn_deg = 0;                              ///< Of the straight blades, about the panel's middle.
  double iris = 0;                                  ///< The diameter of a round opening. 0 means none.
  double penumbra = 0.005;
  double leak = 0.01;  ///< The share of the beam that passes the lead.
  bool is_in_flat = false;

  /// The share of the beam that reaches each pixel. Empty if nothing is in the way.
  Image<float> transmission(const Detector& detector) const;

  /// The pixels that it leaves lit.
  OpenField opening(const Detector& detector) const;
};

/// What a failing scanner does to its frames. The first two begin halfway through the scan.
enum class Breakdown { none, frozen, tube_off, swapped_bytes, wrong_sign, logged };

/// In the order of the enumeration.
std::vector<std::string> breakdown_names();

/// A frame of counts as it is delivered after a breakdown that changes each frame by itself.
Frame garbled(Image<std::uint16_t> counts, Breakdown breakdown, const FlatField& panel);

/// The poses of a C-arm that sags as it turns. The detector strays up to `sway_mm` along each of its edges and rolls by
/// a tenth as many degrees, and the source strays half as far. The reported angles stay as they were.
Geometry with_sway(Geometry geometry, double sway_mm);

/// The poses as a rigid patient sees them, who drifts and, 55% into the scan, shifts within a few views. The motion
/// spans `motion_mm` along each axis and as many degrees about each, and its mean is nothing.
std::vector<Pose> with_motion(std::vector<Pose> poses, double motion_mm);

}  // namespace conestream
