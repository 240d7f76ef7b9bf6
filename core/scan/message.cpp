#include "core/scan/message.hpp"

#include <functional>
#include <string_view>

namespace conestream {

std::size_t fingerprint(const Frame& frame, std::optional<double> angle_deg, std::optional<double> dose) {
  const std::string_view bytes(static_cast<const char*>(frame.pixels.get()), frame.bytes());
  const std::hash<std::optional<double>> hash_number;
  return (std::hash<std::string_view>{}(bytes) * 31 + hash_number(angle_deg)) * 31 + hash_number(dose);
}

}  // namespace conestream
