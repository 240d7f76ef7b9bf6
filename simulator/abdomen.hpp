#pragma once

#include "simulator/phantom.hpp"

namespace conestream {

/// The soft tissues around the spine, at their true size, as parts.
Phantom abdomen();

}  // namespace conestream
