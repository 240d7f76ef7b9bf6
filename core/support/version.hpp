#pragma once

#include <string_view>

namespace conestream {

std::string_view version();

}  // namespace conestream
