#pragma once

#include <optional>
#include <zmq.hpp>

#include "transport/sockets/access.hpp"
#include "transport/sockets/connection_watch.hpp"
#include "transport/sockets/zmq_endpoint.hpp"

namespace conestream {

/// A socket that connects to the service, and the watch on its connection. Its calls time out after kPollMs.
struct ClientSocket {
  static constexpr int kPollMs = 100;

  /// Does not wait. Throws an InputError if the endpoint is malformed.
  ClientSocket(zmq::socket_type type, const ZmqEndpoint& endpoint, const std::optional<ClientKeys>& keys);

  zmq::context_t context;
  zmq::socket_t socket;
  std::optional<ConnectionWatch> watch;
};

}  // namespace conestream
