#pragma once

#include <memory>
#include <optional>

#include "transport/api/exchange.hpp"
#include "transport/sockets/access.hpp"
#include "transport/sockets/zmq_endpoint.hpp"

namespace conestream {

struct ClientSocket;

/// A sender's end of the service's request socket. It outlasts a cut link and a restart of the service.
class RequestClient {
 public:
  RequestClient(ZmqEndpoint endpoint, std::optional<ClientKeys> keys, double wait_s);
  ~RequestClient();

  /// Whether someone listens there and admits us. It does not wait for a listener to appear.
  bool is_offered();

  /// Throws an Error if the service is away for over `wait_s`. A request may be made twice, so it must change nothing.
  ApiReply ask(const ApiRequest& request);

 private:
  void reconnect();

  ZmqEndpoint endpoint_;
  std::optional<ClientKeys> keys_;
  double wait_s_;
  std::unique_ptr<ClientSocket> link_;
};

}  // namespace conestream
