#pragma once

#include <netinet/in.h>
#include <sys/types.h>

#include <optional>
#include <string>

namespace conestream {

/// Reads either kind of address. IPv4 is held as IPv6 maps it.
std::optional<in6_addr> parse_ip_address(const std::string& text);

struct TcpAddress {
  in6_addr address{};
  int port = 0;

  std::string host() const;
  bool operator==(const TcpAddress& other) const;
};

struct TcpConnection {
  TcpAddress own, peer;

  /// An end that the descriptor does not have is all zeros.
  static TcpConnection of(int descriptor);

  /// Who owns the socket at the other end, if that is on this machine and still open.
  std::optional<uid_t> peer_user() const;
};

/// The two sources of peer_user(). The first is quick, and sandboxes such as gVisor have only the second.
std::optional<uid_t> peer_user_by_netlink(const TcpConnection& connection);
std::optional<uid_t> peer_user_by_proc(const TcpConnection& connection);

}  // namespace conestream
