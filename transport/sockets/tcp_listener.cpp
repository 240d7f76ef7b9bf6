#include "transport/sockets/tcp_listener.hpp"

#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <chrono>
#include <memory>
#include <thread>

#include "core/error.hpp"
#include "core/support/text.hpp"
#include "io/files/file.hpp"
#include "transport/sockets/tcp_connection.hpp"

namespace conestream {
namespace {

constexpr std::chrono::milliseconds kRestWithoutDescriptors(10);

void switch_on(const Descriptor& socket, int level, int option) {
  const int on = 1;
  setsockopt(socket.number(), level, option, &on, sizeof on);
}

Descriptor listen_on(const std::string& address, int port, std::string_view serve) {
  if (port < 0 || port > UINT16_MAX) throw InputError("the {} port must be from 0 to 65535, not {}", serve, port);
  const std::string host = lower_case(address) == "localhost" ? "127.0.0.1" : address;
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found) != 0) {
    throw InputError("cannot serve {} on {}, which is no address of this machine", serve, in_quotes(address));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, freeaddrinfo);
  Descriptor socket(::socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  switch_on(socket, SOL_SOCKET, SO_REUSEADDR);
  if (bind(socket.number(), found->ai_addr, found->ai_addrlen) != 0 || listen(socket.number(), SOMAXCONN) != 0) {
    throw InputError("cannot serve {} on {} port {}: {}", serve, address, port, system_cause());
  }
  return socket;
}

}  // namespace

TcpListener::TcpListener(const std::string& address, int port, std::string_view serve)
    : socket_(listen_on(address, port, serve)) {}

int TcpListener::port() const { return TcpConnection::of(socket_.number()).own.port; }

std::optional<Descriptor> TcpListener::accept() const {
  Descriptor socket(accept4(socket_.number(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (socket.number() < 0) {
    // The caller stays in the queue, so a loop around poll() would spin until a descriptor is free.
    if (errno == EMFILE || errno == ENFILE) std::this_thread::sleep_for(kRestWithoutDescriptors);
    return std::nullopt;
  }
  switch_on(socket, IPPROTO_TCP, TCP_NODELAY);
  switch_on(socket, SOL_SOCKET, SO_KEEPALIVE);
  return socket;
}

}  // namespace conestream
