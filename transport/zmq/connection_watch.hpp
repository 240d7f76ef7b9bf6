#pragma once

#include <set>
#include <string_view>
#include <vector>
#include <zmq.hpp>

namespace conestream {

/// Follows a socket's connections, which ZeroMQ drops and replaces in silence.
class ConnectionWatch {
 public:
  ConnectionWatch(zmq::context_t& context, zmq::socket_t& watched);
  ~ConnectionWatch();

  /// Reads what has happened. Returns a cause for each peer that ZeroMQ dropped without asking whether to admit it.
  std::vector<std::string_view> catch_up();

  /// These two are for a socket that connects.
  bool established = false;
  bool abandoned = false;  ///< It was cut, and ZeroMQ has not tried again. It does not after a breach of protocol.

 private:
  zmq::socket_t& watched_;
  zmq::socket_t events_;
  std::set<int> in_handshake_;  ///< The descriptors of connections since which no handshake has ended.
};

}  // namespace conestream
