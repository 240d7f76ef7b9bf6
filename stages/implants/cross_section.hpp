#pragma once

#include <span>

#include "stages/implants/hounsfield_field.hpp"

namespace conestream {

/// Unit directions spread evenly round a unit axis.
constexpr int kSpokes = 16;
std::array<Vec3, kSpokes> spokes_round(Vec3 axis);

/// The field is sampled along four directions at a time.
inline std::span<const Vec3, 4> four_from(std::span<const Vec3> directions, std::size_t first) {
  return directions.subspan(first).first<4>();
}

/// The value at the surface of metal that reads `level` inside. It lies halfway to that of bone.
inline double surface_value(double level) { return (level + 700) / 2; }

/// A cut across a piece of metal, as a circle.
struct CrossSection {
  Vec3 centre;
  double radius = 0;
  double level = 0;  ///< The metal's value.
  bool is_round = false;
};

using Sections = std::span<const CrossSection>;

/// A wire in thick slices is half as bright where it passes from one to the next, and its width changes with that.
inline bool is_within_a_slice(const HounsfieldField& field, double radius) {
  return radius < 0.75 * field.largest_voxel();
}

/// The radius or the level that this share of the sections lies below.
double quantile_of(Sections sections, double CrossSection::* member, double share);

/// Cuts across `axis` near the section that is expected. A hollow counts as inside, and so does any gap in the metal
/// that is narrower than `bridge_mm`. Something that touches one side does not move the circle.
CrossSection cut_across(const HounsfieldField& field, Vec3 axis, const CrossSection& expected, double bridge_mm = 0);

}  // namespace conestream
