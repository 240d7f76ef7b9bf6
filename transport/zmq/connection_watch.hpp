#pragma once

#include <zmq.hpp>

namespace conestream {

/// Follows a connecting socket, whose connection ZeroMQ replaces in silence, dropping what was on its way.
class ConnectionWatch {
 public:
  ConnectionWatch(zmq::context_t& context, zmq::socket_t& watched);
  ~ConnectionWatch();

  /// Reads what has happened.
  void catch_up();

  bool established = false;
  bool abandoned = false;  ///< It was cut, and ZeroMQ has not tried again. It does not after a breach of protocol.

 private:
  zmq::socket_t& watched_;
  zmq::socket_t events_;
};

}  // namespace conestream
