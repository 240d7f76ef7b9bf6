#pragma once

#include <string>

#include "core/region.hpp"

namespace conestream {

/// Reads JSON. Throws an InputError that names the key.
GrowRequest parse_grow_request(const std::string& body);

}  // namespace conestream
