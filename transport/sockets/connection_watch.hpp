#pragma once

#include <zmq.hpp>

namespace conestream {

/// Follows a connecting socket, whose connection ZeroMQ replaces in silence, dropping what was on its way.
class ConnectionWatch {
 public:
  ConnectionWatch(zmq::context_t& context, zmq::socket_t& watched);
  ~ConnectionWatch();

  /// Reads what has happened, and waits that long if nothing has.
  void catch_up(int wait_ms = 0);

  bool established = false;  ///< Now.
  bool lost = false;         ///< Ever, after it was established.
  bool abandoned = false;    ///< It was cut, and ZeroMQ has not tried again. It does not after a breach of protocol.
  int retries = 0, failed_handshakes = 0;
  int descriptor = -1;  ///< Borrowed from ZeroMQ.

 private:
  zmq::socket_t& watched_;
  zmq::socket_t events_;
};

}  // namespace conestream
