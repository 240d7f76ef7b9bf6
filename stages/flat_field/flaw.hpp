#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace conestream {

/// What is wrong with a pixel.
enum class Flaw : std::uint8_t {
  none,
  dead,      ///< Does not respond to X-rays.
  stuck,     ///< The same, and reads high.
  weak,      ///< Responds much less than its neighbours.
  hot,       ///< Responds much more, or has a far higher dark level.
  noisy,     ///< Varies much more from frame to frame.
  blinking,  ///< Jumps between two levels.
  in_line,   ///< Looks sound, but lies in a short gap of a bad line.
};

constexpr std::array<std::string_view, 8> kFlawNames = {"good", "dead",  "stuck",    "weak",
                                                        "hot",  "noisy", "blinking", "in a bad line"};

}  // namespace conestream
