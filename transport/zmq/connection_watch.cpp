#include "transport/zmq/connection_watch.hpp"

#include <cstring>

#include "transport/sockets/parts.hpp"

namespace conestream {

ConnectionWatch::ConnectionWatch(zmq::context_t& context, zmq::socket_t& watched)
    : watched_(watched), events_(context, zmq::socket_type::pair) {
  constexpr int kEvents =
      ZMQ_EVENT_CONNECTED | ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_DISCONNECTED | ZMQ_EVENT_CONNECT_RETRIED;
  if (zmq_socket_monitor(watched.handle(), "inproc://watch", kEvents) != 0) throw zmq::error_t();
  events_.set(zmq::sockopt::rcvhwm, 0);  // A full queue would stop ZeroMQ's own thread.
  events_.set(zmq::sockopt::rcvtimeo, 0);
  events_.connect("inproc://watch");
}

ConnectionWatch::~ConnectionWatch() { zmq_socket_monitor(watched_.handle(), nullptr, 0); }

void ConnectionWatch::catch_up() {
  while (true) {
    const std::vector<WirePart> parts = receive_parts(events_, 1);
    if (parts.empty()) return;
    std::uint16_t event = 0;
    std::memcpy(&event, parts.front().bytes().data(), sizeof event);
    abandoned = event == ZMQ_EVENT_DISCONNECTED;
    established = event == ZMQ_EVENT_HANDSHAKE_SUCCEEDED;
  }
}

}  // namespace conestream
