#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <vector>

#include "pipeline/finished/renderer.hpp"

namespace conestream {

/// Something that a user has measured on a scan. It lies in the world, so it holds for each of the scan's volumes.
struct Measure {
  enum class Kind {
    distance,  ///< Between two points.
    angle,     ///< At the second of three points.
    circle,    ///< About the first of two points, and through the second.
  };

  Kind kind = Kind::distance;
  std::vector<Vec3> points_mm;
  std::optional<Vec3> normal;  ///< Of the plane in which it was drawn. A circle needs it.
};

/// Throws an InputError that names the key.
Measure parse_measure(const nlohmann::ordered_json& json);

/// What parse_measure() reads.
nlohmann::ordered_json json_of(const Measure& measure);

/// The length, the angle, or the circle's size and the mean and deviation of the voxels in it.
nlohmann::ordered_json figures_of(const Measure& measure, const Volume& volume, Renderer& renderer);

}  // namespace conestream
