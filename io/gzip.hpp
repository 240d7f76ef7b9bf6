#pragma once

#include <initializer_list>
#include <ostream>
#include <string_view>

namespace conestream {

/// Writes the parts, end to end, as one gzip member that all cores compress.
void write_gzip(std::ostream& out, std::initializer_list<std::string_view> parts);

}  // namespace conestream
