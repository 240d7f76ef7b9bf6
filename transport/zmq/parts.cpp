#include "transport/zmq/parts.hpp"

#include <cstdlib>

namespace conestream {
namespace {

template <class Call>
bool uninterrupted(const Call& call) {
  while (true) {
    try {
      return call().has_value();
    } catch (const zmq::error_t& error) {
      if (error.num() != EINTR) throw;
    }
  }
}

WirePart wire_part(const std::shared_ptr<zmq::message_t>& part) {
  const char* user_id = zmq_msg_gets(part->handle(), "User-Id");
  return {{part, part->data()},
          part->size(),
          user_id ? std::strtoull(user_id, nullptr, 10) : 0,
          zmq_msg_get(part->handle(), ZMQ_SRCFD)};
}

}  // namespace

std::vector<WirePart> receive_parts(zmq::socket_t& socket, std::size_t most) {
  std::vector<WirePart> parts;
  for (bool more = true; more;) {
    const auto part = std::make_shared<zmq::message_t>();
    if (!uninterrupted([&] { return socket.recv(*part); })) break;
    more = part->more();
    if (parts.size() < most) parts.push_back(wire_part(part));
  }
  return parts;
}

bool send_parts(zmq::socket_t& socket, const std::vector<std::string_view>& parts) {
  for (const std::string_view& part : parts) {
    const auto flags = &part == &parts.back() ? zmq::send_flags::none : zmq::send_flags::sndmore;
    if (!uninterrupted([&] { return socket.send(zmq::buffer(part), flags); })) return false;
  }
  return true;
}

}  // namespace conestream
