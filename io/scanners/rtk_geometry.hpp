#pragma once

#include <array>
#include <filesystem>
#include <vector>

namespace conestream {

struct RtkView {
  /// Row-major 3x4, from our world to RTK's detector millimetres (u, v, 1), up to scale.
  std::array<double, 12> matrix{};
  double gantry_deg = 0;
};

/// Reads RTK's geometry XML. Throws an InputError that names the line.
std::vector<RtkView> read_rtk_geometry(const std::filesystem::path& path);

}  // namespace conestream
