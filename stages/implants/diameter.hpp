#pragma once

#include "stages/implants/cross_section.hpp"

namespace conestream {

/// Scanners that store 12 bits clip their values at 3,071 HU, or a little below.
constexpr double kLeastCeilingHu = 2900, kMostCeilingHu = 3100;

/// The diameter of the metal with these sections, with the volume's blur taken off. There must be three or more.
/// In a volume that is `clipped`, all metal has the same, highest value.
double true_diameter(const HounsfieldField& field, Sections sections, bool clipped);

}  // namespace conestream
