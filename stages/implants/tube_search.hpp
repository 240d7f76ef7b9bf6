#pragma once

#include <vector>

#include "stages/implants/tube.hpp"

namespace conestream {

/// Every tube in the volume, once.
std::vector<Tube> find_tubes(const HounsfieldField& field);

}  // namespace conestream
