#include "transport/igtl/igtl_listener.hpp"

#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <memory>

#include "core/error.hpp"
#include "core/log.hpp"
#include "core/support/text.hpp"
#include "io/files/file.hpp"
#include "transport/http/http_guard.hpp"

namespace conestream {
namespace {

void switch_on(const Descriptor& socket, int level, int option) {
  const int on = 1;
  setsockopt(socket.number(), level, option, &on, sizeof on);
}

std::vector<Network> allowed_networks(const IgtlSettings& settings) {
  std::vector<Network> networks;
  for (const std::string& list : settings.allowed) {
    for (const std::string_view entry : words_of(list, ", ")) networks.push_back(Network::parse(std::string(entry)));
  }
  if (networks.empty() && !is_loopback(settings.address)) {
    throw InputError(
        "sending patient images over OpenIGTLink on {}, beyond loopback, needs a list of allowed addresses",
        in_quotes(settings.address));
  }
  return networks;
}

Descriptor listen_on(const std::string& address, int port) {
  if (port < 0 || port > UINT16_MAX) throw InputError("the OpenIGTLink port must be from 0 to 65535, not {}", port);
  const std::string host = lower_case(address) == "localhost" ? "127.0.0.1" : address;
  const addrinfo hints{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found) != 0) {
    throw InputError("OpenIGTLink listens on an IP address of this machine, and {} is none", in_quotes(address));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, freeaddrinfo);
  Descriptor socket(::socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  switch_on(socket, SOL_SOCKET, SO_REUSEADDR);
  if (bind(socket.number(), found->ai_addr, found->ai_addrlen) != 0 || listen(socket.number(), SOMAXCONN) != 0) {
    throw InputError("cannot listen for OpenIGTLink on {} port {}: {}", address, port, system_cause());
  }
  return socket;
}

}  // namespace

IgtlListener::IgtlListener(const IgtlSettings& settings)
    : allowed_(allowed_networks(settings)),
      users_(settings.users),
      socket_(listen_on(settings.address, settings.port)),
      port_(TcpConnection::of(socket_.number()).own.port) {}

std::string IgtlListener::objection(const TcpConnection& connection) const {
  if (allowed_.empty()) return users_.objection(connection.peer_user(), "--igtl-allow");
  const auto holds_peer = [&](const Network& each) { return each.contains(connection.peer.address); };
  return std::ranges::any_of(allowed_, holds_peer) ? "" : "--igtl-allow does not name it";
}

std::optional<Peer> IgtlListener::accept() {
  Descriptor socket(accept4(socket_.number(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (socket.number() < 0) return std::nullopt;
  const TcpConnection connection = TcpConnection::of(socket.number());
  const std::string host = connection.peer.host();
  if (const std::string cause = objection(connection); !cause.empty()) {
    // Clients try again several times a second.
    const std::string refusal = fmt::format("OpenIGTLink: {} is not allowed to connect: {}", host, cause);
    if (std::exchange(last_refusal_, refusal) != refusal) logging::warning("{}", refusal);
    return std::nullopt;
  }
  switch_on(socket, IPPROTO_TCP, TCP_NODELAY);
  switch_on(socket, SOL_SOCKET, SO_KEEPALIVE);
  return Peer{std::move(socket), host};
}

}  // namespace conestream
