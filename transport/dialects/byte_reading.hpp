#pragma once

#include <cstdint>
#include <string_view>

#include "core/error.hpp"

/// Each removes what it returns from the front of `rest`.
namespace conestream {

inline std::string_view take(std::string_view& rest, std::uint64_t count) {
  if (count > rest.size()) throw InputError("the data is cut off");
  const std::string_view taken = rest.substr(0, count);
  rest.remove_prefix(count);
  return taken;
}

inline std::uint64_t take_big_endian(std::string_view& rest, int bytes) {
  std::uint64_t value = 0;
  for (const char byte : take(rest, bytes)) value = value << 8 | static_cast<std::uint8_t>(byte);
  return value;
}

}  // namespace conestream
