#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

namespace conestream {

/// Whether a level is the highest that some converter gives: such as 4095, or 65520, which is the same moved to the top
/// of 16 bits.
inline bool is_full_scale(float level) {
  constexpr int kFewestBits = 8;
  if (level < 1 || level > 1 << 24 || level != std::floor(level)) return false;
  const auto whole = static_cast<std::uint32_t>(level), ones = whole >> std::countr_zero(whole);
  return std::has_single_bit(ones + 1) && std::popcount(ones) >= kFewestBits;
}

}  // namespace conestream
