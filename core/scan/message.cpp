#include "core/scan/message.hpp"

#include <functional>
#include <string_view>

#include "core/error.hpp"
#include "core/setup/pose_check.hpp"

namespace conestream {

std::size_t fingerprint(const Frame& frame, std::optional<double> angle_deg, std::optional<double> dose) {
  const std::string_view bytes(static_cast<const char*>(frame.pixels.get()), frame.bytes());
  const std::hash<std::optional<double>> hash_number;
  return (std::hash<std::string_view>{}(bytes) * 31 + hash_number(angle_deg)) * 31 + hash_number(dose);
}

std::size_t fingerprint(const FrameMessage& message) {
  std::size_t print =
      fingerprint(message.frame, message.angle_deg, message.dose) * 31 + std::hash<std::optional<double>>{}(message.kv);
  if (!message.pose || is_lost(*message.pose)) return print;
  for (const double number : row_of(*message.pose)) print = print * 31 + std::hash<double>{}(number);
  return print;
}

void check_kv(std::optional<double> kv) {
  constexpr double kLeast = 1, kMost = 1000;
  if (kv && !(*kv >= kLeast && *kv <= kMost)) {
    throw InputError("'kv' must be from {} to {} kilovolts, not {}", kLeast, kMost, *kv);
  }
}

}  // namespace conestream
