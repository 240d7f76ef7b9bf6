#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <thread>
#include <vector>
#include <zmq.hpp>

#include "transport/dialects/json_header.hpp"
#include "transport/sockets/loopback_gate.hpp"
#include "transport/zmq/access.hpp"
#include "transport/zmq/connection_watch.hpp"
#include "transport/zmq/zmq_endpoint.hpp"

namespace conestream {

struct SocketPlan {
  zmq::socket_type type = zmq::socket_type::pull;
  ZmqEndpoint endpoint;
  bool connects = false;
  Access access;
  std::size_t largest_part = 0;  ///< ZeroMQ hangs up on a peer that announces more.
  int queued_messages = 0;       ///< For each peer.
};

/// Every ZeroMQ socket of the service is one of these: bounded, and closed to all whom its Access does not name.
/// It has a context of its own, so that no socket waits for another's traffic.
class GuardedSocket {
 public:
  /// Throws an InputError if the endpoint is beyond loopback and open to all, or cannot be had.
  explicit GuardedSocket(SocketPlan plan);
  ~GuardedSocket();

  /// With the port that a wildcard was given.
  const std::string& endpoint() const { return endpoint_; }

  /// Returns no parts if no message came for a moment.
  std::vector<WirePart> receive();
  void send(const std::vector<std::string_view>& parts);

 private:
  void set_options();
  void attach();
  void mend_connection();
  void answer_zap_requests(zmq::socket_t zap);
  Verdict judge(std::string_view peer, std::string_view client_key);

  SocketPlan plan_;
  zmq::context_t context_;
  zmq::socket_t socket_;
  std::optional<ConnectionWatch> watch_;
  std::string endpoint_;
  LoopbackGate gate_;
  std::uint64_t dropped_peers_ = 0;
  bool was_connected_ = false, was_abandoned_ = false;
  std::jthread zap_handler_;
};

}  // namespace conestream
