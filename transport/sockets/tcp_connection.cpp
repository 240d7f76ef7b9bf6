#include "transport/sockets/tcp_connection.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <span>

#include "core/support/text.hpp"
#include "transport/sockets/descriptor.hpp"

namespace conestream {
namespace {

bool is_ipv4(const TcpAddress& end) { return IN6_IS_ADDR_V4MAPPED(&end.address); }

/// The address as a socket of that family holds it.
std::span<const std::uint32_t> words_in(int family, const TcpAddress& end) {
  return std::span(end.address.s6_addr32).last(family == AF_INET ? 1 : 4);
}

TcpAddress ask_socket(int descriptor, decltype(getsockname) ask) {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
  ask(descriptor, reinterpret_cast<sockaddr*>(&storage), &size);
  if (storage.ss_family == AF_INET6) {
    sockaddr_in6 six{};
    std::memcpy(&six, &storage, sizeof six);
    return {six.sin6_addr, ntohs(six.sin6_port)};
  }
  if (storage.ss_family != AF_INET) return {};
  sockaddr_in four{};
  std::memcpy(&four, &storage, sizeof four);
  TcpAddress mapped{.port = ntohs(four.sin_port)};
  mapped.address.s6_addr32[2] = htonl(0xffff);
  mapped.address.s6_addr32[3] = four.sin_addr.s_addr;
  return mapped;
}

std::optional<uid_t> search_table(const char* path, int family, const TcpConnection& connection) {
  enum Column : std::size_t { local = 1, remote = 2, user = 7, inode = 9 };
  const auto text_of = [family](const TcpAddress& end) {
    return fmt::format("{:08X}:{:04X}", fmt::join(words_in(family, end), ""), end.port);
  };
  const std::string peer = text_of(connection.peer), own = text_of(connection.own);
  std::ifstream table(path);
  for (std::string line; std::getline(table, line);) {
    const std::vector<std::string_view> row = words_of(line, " ");
    if (row.size() > inode && row[local] == peer && row[remote] == own && row[inode] != "0")
      return parse_number(row[user]);
  }
  return std::nullopt;
}

}  // namespace

std::optional<in6_addr> parse_ip_address(const std::string& text) {
  in6_addr address{};
  const std::string mapped = text.find(':') == std::string::npos ? "::ffff:" + text : text;
  if (inet_pton(AF_INET6, mapped.c_str(), &address) != 1) return std::nullopt;
  return address;
}

std::string TcpAddress::host() const {
  const int family = is_ipv4(*this) ? AF_INET : AF_INET6;
  std::array<char, INET6_ADDRSTRLEN> text{};
  return inet_ntop(family, words_in(family, *this).data(), text.data(), text.size());
}

bool TcpAddress::operator==(const TcpAddress& other) const {
  return port == other.port && IN6_ARE_ADDR_EQUAL(&address, &other.address);
}

TcpConnection TcpConnection::of(int descriptor) {
  return {ask_socket(descriptor, getsockname), ask_socket(descriptor, getpeername)};
}

std::optional<uid_t> TcpConnection::peer_user() const {
  if (peer.port <= 0) return std::nullopt;
  const std::optional<uid_t> user = peer_user_by_netlink(*this);
  return user ? user : peer_user_by_proc(*this);
}

std::optional<uid_t> peer_user_by_netlink(const TcpConnection& connection) {
  const int family = is_ipv4(connection.own) ? AF_INET : AF_INET6;
  struct {
    nlmsghdr header;
    inet_diag_req_v2 body;
  } request{{.nlmsg_len = sizeof request, .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST},
            {.sdiag_family = static_cast<std::uint8_t>(family), .sdiag_protocol = IPPROTO_TCP}};
  inet_diag_sockid& wanted = request.body.id;
  wanted = {.idiag_sport = htons(connection.peer.port),
            .idiag_dport = htons(connection.own.port),
            .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}};
  std::ranges::copy(words_in(family, connection.peer), wanted.idiag_src);
  std::ranges::copy(words_in(family, connection.own), wanted.idiag_dst);

  struct {
    nlmsghdr header;
    inet_diag_msg body;
  } reply{};
  const Descriptor kernel(socket(AF_NETLINK, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  send(kernel.number(), &request, sizeof request, 0);
  recv(kernel.number(), &reply, sizeof reply, 0);
  // Failing a match, the kernel offers a listener on that port. A closed socket has no inode, and seems to be root's.
  const bool found = reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY && reply.body.id.idiag_dport == wanted.idiag_dport;
  return found && reply.body.idiag_inode != 0 ? std::optional(reply.body.idiag_uid) : std::nullopt;
}

std::optional<uid_t> peer_user_by_proc(const TcpConnection& connection) {
  if (is_ipv4(connection.own)) {
    if (const std::optional<uid_t> user = search_table("/proc/net/tcp", AF_INET, connection)) return user;
  }
  return search_table("/proc/net/tcp6", AF_INET6, connection);  // An IPv6 socket may have an IPv4 connection.
}

}  // namespace conestream
