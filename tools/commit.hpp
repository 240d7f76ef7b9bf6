#pragma once

#include <string_view>

namespace conestream {

/// What the program was built from, such as "65d3d0d41c2e-dirty" or "unknown". Defined by cmake/commit.cmake.
std::string_view commit();

}  // namespace conestream
