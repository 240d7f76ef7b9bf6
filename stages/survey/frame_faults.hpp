#pragma once

#include <optional>
#include <string>

#include "stages/survey/lattice.hpp"

namespace conestream {

/// Why a frame would do the volume more harm than good, if it would: it has NaN, its bytes are misread, or it is blank
/// or saturated all over. The text follows "was left out: ".
std::optional<std::string> fault_of(const Frame& frame, const PixelTables& tables, const LatticePixels& pixels);

}  // namespace conestream
