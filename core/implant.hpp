#pragma once

#include <string_view>
#include <vector>

#include "core/geometry/vec3.hpp"

namespace conestream {

enum class ImplantKind { screw, rod, wire };

constexpr std::string_view name_of(ImplantKind kind) {
  constexpr std::string_view names[] = {"screw", "rod", "wire"};
  return names[static_cast<int>(kind)];
}

/// A long, round piece of metal. Points are in the world (LPS).
struct Implant {
  ImplantKind kind = ImplantKind::screw;
  /// Its axis from end to end: two points if it is straight, and more if it is bent.
  std::vector<Vec3> path_mm;
  bool has_head = false;      ///< The path runs from the head to the tip. Otherwise its ends could not be told apart.
  double diameter_mm = 0;     ///< Of the shank.
  double length_mm = 0;       ///< Along the path.
  bool leaves_field = false;  ///< An end is only where the volume ends.

  bool operator==(const Implant&) const = default;
};

}  // namespace conestream
