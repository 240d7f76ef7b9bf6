#pragma once

#include <cerrno>
#include <optional>
#include <string>
#include <string_view>

#include "transport/sockets/descriptor.hpp"

namespace conestream {

/// Whether the call on a socket that has just failed is worth making again later.
inline bool would_block() { return errno == EAGAIN || errno == EINTR; }

/// A listening socket. Neither it nor the connections that it accepts ever block.
class TcpListener {
 public:
  /// Port 0 takes any that is free. Throws an InputError, which says what it was to `serve`.
  TcpListener(const std::string& address, int port, std::string_view serve);

  int descriptor() const { return socket_.number(); }
  int port() const;

  /// Nothing if nobody is waiting.
  std::optional<Descriptor> accept() const;

 private:
  Descriptor socket_;
};

}  // namespace conestream
