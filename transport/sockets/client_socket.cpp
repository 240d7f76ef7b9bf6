#include "transport/sockets/client_socket.hpp"

#include "core/error.hpp"

namespace conestream {
namespace {

constexpr int kQueuedMessages = 8;

}  // namespace

ClientSocket::ClientSocket(zmq::socket_type type, const ZmqEndpoint& endpoint, const std::optional<ClientKeys>& keys)
    : socket(context, type), watch(std::in_place, context, socket) {
  namespace option = zmq::sockopt;
  socket.set(option::sndhwm, kQueuedMessages);
  socket.set(option::sndtimeo, kPollMs);
  socket.set(option::rcvtimeo, kPollMs);
  socket.set(option::immediate, true);
  socket.set(option::linger, 0);
  socket.set(option::ipv6, endpoint.is_ipv6());
  if (keys) {
    socket.set(option::curve_serverkey, keys->service);
    socket.set(option::curve_publickey, keys->own.public_key);
    socket.set(option::curve_secretkey, keys->own.secret_key);
  }
  try {
    socket.connect(endpoint.text());
  } catch (const zmq::error_t& error) {
    throw InputError("cannot connect to '{}': {}", endpoint.text(), error.what());
  }
}

}  // namespace conestream
