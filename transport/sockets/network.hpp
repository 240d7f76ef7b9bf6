#pragma once

#include <netinet/in.h>

#include <string>

namespace conestream {

/// The addresses that share their first bits. IPv4 is held as IPv6 maps it.
struct Network {
  in6_addr address{};
  int bits = 128;

  /// An address, or one with a slash and a number of bits. Throws an InputError.
  static Network parse(const std::string& text);

  bool contains(const in6_addr& other) const;
};

/// Whether a host name or an address, without port or brackets, can only mean this machine.
bool is_loopback(const std::string& host);

}  // namespace conestream
