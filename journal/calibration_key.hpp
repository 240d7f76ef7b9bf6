#pragma once

#include <cstdint>

#include "core/setup/fwd.hpp"

namespace conestream {

/// Names the darks and flats that a service has stored for a configuration. It changes with the protocol's name, and
/// with the `detector` settings that release 0.1 had. Later settings do not say what a dark or a flat looks like.
std::uint32_t calibration_key(const Setup& setup);

}  // namespace conestream
