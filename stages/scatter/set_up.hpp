#pragma once

#include <span>
#include <vector>

#include "core/geometry/pose.hpp"
#include "stages/scatter/scene.hpp"
#include "stages/scatter/smoothing.hpp"

/// The way from a scan's terms to a Scene's, and back from its tallies.
namespace conestream::scatter {

KeyView key_view(const Pose& pose, const OpenField& lit, int columns, int rows, const PackedBody& body);

/// A scene that points into its arguments. It has no outlooks yet.
Scene scene_of(const PackedBody& body, const CrossSections& tables, std::span<const Emission> emissions,
               std::span<const KeyView> keys, int columns, int rows);

/// A key view's scatter from each band, as a share of the whole signal in air, after `photons` were followed.
std::vector<Bins> scatter_by_band(const Scene& scene, const KeyView& view, std::span<const std::int64_t> tallies,
                                  int photons);

}  // namespace conestream::scatter
