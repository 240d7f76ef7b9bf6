#pragma once

#include <cstddef>
#include <string_view>

namespace conestream {

bool is_utf8(std::string_view text);

/// As many whole characters as fit into that many bytes.
std::string_view utf8_prefix(std::string_view text, std::size_t most_bytes);

}  // namespace conestream
