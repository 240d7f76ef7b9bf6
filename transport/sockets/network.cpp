#include "transport/sockets/network.hpp"

#include <arpa/inet.h>

#include <cmath>

#include "core/error.hpp"
#include "core/support/text.hpp"
#include "transport/sockets/tcp_connection.hpp"

namespace conestream {

Network Network::parse(const std::string& text) {
  const std::size_t slash = text.find('/');
  const int width = text.find(':') == std::string::npos ? 32 : 128;
  const std::optional<in6_addr> address = parse_ip_address(text.substr(0, slash));
  const double bits = slash == std::string::npos ? width : parse_number(text.substr(slash + 1)).value_or(-1);
  if (!address || bits < 0 || bits > width || bits != std::floor(bits)) {
    throw InputError("{} is neither an IP address nor a network such as 10.0.0.0/24", in_quotes(text));
  }
  if (bits == 0) throw InputError("{} would allow everyone: name the addresses or their network", in_quotes(text));
  return {*address, 128 - width + static_cast<int>(bits)};
}

bool Network::contains(const in6_addr& other) const {
  for (int bit = 0; bit < bits; ++bit) {
    if (((address.s6_addr[bit / 8] ^ other.s6_addr[bit / 8]) & 0x80 >> bit % 8) != 0) return false;
  }
  return true;
}

bool is_loopback(const std::string& host) {
  in_addr four{};
  in6_addr six{};
  if (inet_pton(AF_INET, host.c_str(), &four) == 1) return ntohl(four.s_addr) >> 24 == 127;
  if (inet_pton(AF_INET6, host.c_str(), &six) == 1) return IN6_IS_ADDR_LOOPBACK(&six);
  return lower_case(host) == "localhost";
}

}  // namespace conestream
