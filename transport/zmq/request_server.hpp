#pragma once

#include <memory>
#include <string>
#include <thread>

#include "transport/api/service_api.hpp"
#include "transport/zmq/access.hpp"
#include "transport/zmq/zmq_endpoint.hpp"

namespace conestream {

class GuardedSocket;

/// Serves the API on a ZeroMQ REP socket, one request at a time, on a thread of its own.
class RequestServer {
 public:
  /// Binds, so that clients can tell that there will be answers. Throws an InputError if it cannot.
  RequestServer(const ZmqEndpoint& endpoint, const Access& access);
  ~RequestServer();

  const std::string& endpoint() const;

  /// Answers until the thread is destroyed, which must be before this and the API are.
  [[nodiscard]] std::jthread serve(ServiceApi& api);

 private:
  std::unique_ptr<GuardedSocket> socket_;
};

}  // namespace conestream
