#include "core/scan/message.hpp"

#include <functional>
#include <string_view>

namespace conestream {

std::size_t fingerprint(const FrameMessage& message) {
  const std::string_view bytes(static_cast<const char*>(message.frame.pixels.get()), message.frame.bytes());
  const std::hash<std::optional<double>> hash_number;
  return (std::hash<std::string_view>{}(bytes) * 31 + hash_number(message.angle_deg)) * 31 + hash_number(message.dose);
}

}  // namespace conestream
