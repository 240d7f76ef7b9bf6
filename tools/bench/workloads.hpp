#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "core/frame.hpp"
#include "core/setup.hpp"

namespace conestream::bench {

struct Workload {
  std::string_view name, summary;
  int voxels;
  double voxel_mm;
  int views;
  double arc_deg;
  int columns, rows;
  double pixel_mm;
  Circle circle;

  /// The same scanner with `factor` times fewer voxels, pixels and views along each axis.
  Workload shrunk(int factor) const;
};

inline constexpr std::array kWorkloads{
    Workload{"standard", "512^3 from 360 views of 512x512", 512, 0.3, 360, 360, 512, 512, 0.48, {750, 1200}},
    Workload{
        "carm", "512^3 from 496 views of 1248x960 over 200 degrees", 512, 0.5, 496, 200, 1248, 960, 0.308, {785, 1200}},
    Workload{"large", "1024^3 from 720 views of 1536x1536", 1024, 0.2, 720, 360, 1536, 1536, 0.2, {750, 1125}},
};

struct Flaws {
  bool real_scanner = false;  ///< Sway, defects, flicker and a spectrum, and a patient wider than the panel.
  bool metal = false;
};

/// Noisy raw frames of a chest phantom in host memory, and the setup that reconstructs them with no mask.
struct Scan {
  Setup setup;
  std::vector<Frame> frames;
};

Scan simulate(const Workload& workload, Flaws flaws);

}  // namespace conestream::bench
