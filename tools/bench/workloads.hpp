#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "core/frame.hpp"
#include "core/setup.hpp"

namespace conestream::bench {

struct Workload {
  std::string_view name, summary;
  std::array<int, 3> size;
  double voxel_mm;
  int views;
  double arc_deg;
  int columns, rows;
  double pixel_mm;
  Circle circle;

  /// The same scanner with `factor` times as many voxels, pixels and views along each axis.
  Workload scaled(double factor) const;
};

// clang-format off
inline constexpr std::array kWorkloads{
    Workload{"standard", "A pixel a voxel",                 {512, 512, 512},    0.3,  360, 360, 512,  512,  0.48,  {750, 1200}},
    Workload{"carm",     "A C-arm's short scan",            {512, 512, 512},    0.5,  496, 200, 1248, 960,  0.308, {785, 1200}},
    Workload{"binned",   "The C-arm's, binned 2x2",         {512, 512, 512},    0.5,  496, 200, 624,  480,  0.616, {785, 1200}},
    Workload{"large",    "A large volume",                  {1024, 1024, 1024}, 0.2,  720, 360, 1536, 1536, 0.2,   {750, 1125}},
    Workload{"small",    "A volume for the CPU",            {256, 256, 256},    0.6,  180, 360, 256,  256,  0.96,  {750, 1200}},
    Workload{"odd",      "Sizes that divide by nothing",    {401, 433, 277},    0.37, 337, 360, 701,  467,  0.39,  {640, 1010}},
    Workload{"thin",     "A slab of nine slices",           {1024, 1024, 9},    0.2,  720, 360, 1024, 768,  0.3,   {750, 1125}},
    Workload{"zoom",     "A region at 0.3 pixels a voxel",  {512, 512, 512},    0.06, 496, 200, 1248, 960,  0.308, {785, 1200}},
    Workload{"preview",  "A preview at 6 pixels a voxel",   {208, 208, 160},    1.2,  496, 200, 1248, 960,  0.308, {785, 1200}},
    Workload{"panel",    "A panel of 3072x3072",            {768, 768, 768},    0.3,  200, 360, 3072, 3072, 0.139, {750, 1200}},
};
// clang-format on

/// With no mask.
Setup setup_of(const Workload& workload);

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
