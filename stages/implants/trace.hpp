#pragma once

#include <optional>
#include <vector>

#include "stages/implants/cross_section.hpp"

namespace conestream {

/// A round cross-section from which a trace can start.
struct Foothold {
  CrossSection section;
  Vec3 axis;
};

/// Finds the direction in which the metal at a spot is longest. Gives nothing unless it is round across that.
std::optional<Foothold> foothold_at(const HounsfieldField& field, const BrightSpot& spot);

constexpr double kTraceStepMm = 1;

/// The round cross-sections along a piece of metal, in their order. There are gaps where something else joins it.
using Trace = std::vector<CrossSection>;

/// Follows the metal both ways, through bends and through the heads of screws, for as long as it keeps its width.
Trace follow(const HounsfieldField& field, const Foothold& start);

}  // namespace conestream
