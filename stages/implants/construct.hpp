#pragma once

#include <vector>

#include "core/implant.hpp"
#include "stages/implants/tube.hpp"

namespace conestream {

/// Says what each tube is, from its shape and from what it touches, and leaves out those that may be anatomy.
/// Screws come first, then rods, then wires, and each kind is in descending order of z.
std::vector<Implant> implants_among(const std::vector<Tube>& tubes);

}  // namespace conestream
