#include "transport/frame_receiver.hpp"

#include <algorithm>
#include <vector>
#include <zmq.hpp>

#include "core/error.hpp"
#include "core/stopwatch.hpp"
#include "transport/wire_format.hpp"

namespace conestream {
namespace {

constexpr int kQueuedMessages = 16;
constexpr std::size_t kLeastPartLimit = 64 << 20;  // So that a frame of the wrong size gets a reason, not a hang-up.
constexpr std::size_t kPartsKept = 3;              // One more than any message has.
constexpr int kPatienceMs = 50;
constexpr double kDrainMs = 2000;

/// Returns no parts if no message came in time.
std::vector<WirePart> receive_parts(zmq::socket_t& socket) {
  std::vector<WirePart> parts;
  for (bool more = true; more;) {
    const auto part = std::make_shared<zmq::message_t>();
    try {
      if (!socket.recv(*part)) break;
    } catch (const zmq::error_t& error) {
      if (error.num() != EINTR) throw;
      continue;
    }
    more = part->more();
    if (parts.size() < kPartsKept) parts.push_back({{part, part->data()}, part->size()});
  }
  return parts;
}

}  // namespace

struct FrameReceiver::Socket {
  zmq::context_t context;
  zmq::socket_t pull{context, zmq::socket_type::pull};
};

FrameReceiver::FrameReceiver(const std::string& endpoint, std::size_t largest_frame_bytes)
    : socket_(std::make_unique<Socket>()) {
  zmq::socket_t& pull = socket_->pull;
  pull.set(zmq::sockopt::rcvhwm, kQueuedMessages);
  pull.set(zmq::sockopt::maxmsgsize, static_cast<std::int64_t>(std::max(largest_frame_bytes, kLeastPartLimit)));
  pull.set(zmq::sockopt::rcvtimeo, kPatienceMs);
  pull.set(zmq::sockopt::linger, 0);
  try {
    pull.bind(endpoint);
  } catch (const zmq::error_t& error) {
    throw InputError("cannot listen on '{}': {}{}", endpoint, error.what(),
                     error.num() == EADDRINUSE ? "" : " (an endpoint looks like tcp://127.0.0.1:5555)");
  }
}

FrameReceiver::~FrameReceiver() = default;

std::string FrameReceiver::endpoint() const { return socket_->pull.get(zmq::sockopt::last_endpoint); }

bool FrameReceiver::pass_on_message(ScanService& service) {
  const std::vector<WirePart> parts = receive_parts(socket_->pull);
  if (parts.empty()) return false;
  try {
    service.receive(decode_message(parts));
  } catch (const InputError& error) {
    service.reject(fmt::format("a message: {}", error.what()));
  }
  return true;
}

void FrameReceiver::run(ScanService& service, const std::function<bool()>& stopping) {
  while (!stopping()) {
    pass_on_message(service);
    service.tick();
  }
  const Stopwatch draining;
  while (draining.milliseconds() < kDrainMs && pass_on_message(service)) continue;
  service.shut_down();
}

}  // namespace conestream
