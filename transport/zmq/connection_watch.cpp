#include "transport/zmq/connection_watch.hpp"

#include <cstring>

#include "transport/zmq/parts.hpp"

namespace conestream {
namespace {

constexpr int kOpenings = ZMQ_EVENT_CONNECTED | ZMQ_EVENT_ACCEPTED;
constexpr int kHandshakeEnds = ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL |
                               ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL | ZMQ_EVENT_HANDSHAKE_FAILED_AUTH;

constexpr std::string_view kOldProtocol =
    "it speaks ZMTP 2.0 or older, which has no handshake to check a peer in, and needs libzmq 4.0 or NetMQ 4.0.1. "
    "Or it is the wrong kind of socket, or not ZeroMQ at all";
constexpr std::string_view kOtherMechanism = "only one of the two sides uses CURVE";
constexpr std::string_view kBrokenHandshake = "its handshake is malformed or, with CURVE, is for another service's key";

}  // namespace

ConnectionWatch::ConnectionWatch(zmq::context_t& context, zmq::socket_t& watched)
    : watched_(watched), events_(context, zmq::socket_type::pair) {
  constexpr int kEvents = kOpenings | kHandshakeEnds | ZMQ_EVENT_DISCONNECTED | ZMQ_EVENT_CONNECT_RETRIED;
  if (zmq_socket_monitor(watched.handle(), "inproc://watch", kEvents) != 0) throw zmq::error_t();
  events_.set(zmq::sockopt::rcvhwm, 0);  // A full queue would stop ZeroMQ's own thread.
  events_.set(zmq::sockopt::rcvtimeo, 0);
  events_.connect("inproc://watch");
}

ConnectionWatch::~ConnectionWatch() { zmq_socket_monitor(watched_.handle(), nullptr, 0); }

/// ZeroMQ has no event for an old peer: its connection just closes before its handshake has any outcome. The outcomes
/// do not say which connection they mean, so one that may be the peer's own counts as such. Peers try again, and are
/// noticed then.
std::vector<std::string_view> ConnectionWatch::catch_up() {
  std::vector<std::string_view> causes;
  while (true) {
    const std::vector<WirePart> parts = receive_parts(events_, 1);
    if (parts.empty()) return causes;
    std::uint16_t event = 0;
    int value = 0;
    std::memcpy(&event, parts.front().bytes().data(), sizeof event);
    std::memcpy(&value, parts.front().bytes().data() + sizeof event, sizeof value);

    if ((event & kOpenings) != 0) in_handshake_.insert(value);
    if ((event & kHandshakeEnds) != 0) in_handshake_.clear();
    if (event == ZMQ_EVENT_DISCONNECTED && in_handshake_.erase(value) > 0) causes.push_back(kOldProtocol);
    if (event == ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL) {
      causes.push_back(value == ZMQ_PROTOCOL_ERROR_ZMTP_MECHANISM_MISMATCH ? kOtherMechanism : kBrokenHandshake);
    }
    abandoned = event == ZMQ_EVENT_DISCONNECTED;
    established = event == ZMQ_EVENT_HANDSHAKE_SUCCEEDED;
  }
}

}  // namespace conestream
