#include "transport/zmq/request_server.hpp"

#include "transport/zmq/guarded_socket.hpp"
#include "transport/zmq/request_format.hpp"

namespace conestream {
namespace {

constexpr std::size_t kLargestPart = 1 << 20;  // So that most requests that are too large get a reason.
constexpr int kQueuedRequests = 4;

ApiReply answer(ServiceApi& api, std::span<const WirePart> parts) {
  try {
    ApiReply reply = api.answer(decode_request(parts));
    return reply.file.empty() ? reply : error_reply(400, "files are served over HTTP alone");
  } catch (const InputError& error) {
    return error_reply(400, error.what());
  }
}

}  // namespace

RequestServer::RequestServer(const ZmqEndpoint& endpoint, const Access& access)
    : socket_(std::make_unique<GuardedSocket>(SocketPlan{.type = zmq::socket_type::rep,
                                                         .endpoint = endpoint,
                                                         .access = access,
                                                         .largest_part = kLargestPart,
                                                         .queued_messages = kQueuedRequests})) {}

RequestServer::~RequestServer() = default;

const std::string& RequestServer::endpoint() const { return socket_->endpoint(); }

std::jthread RequestServer::serve(ServiceApi& api) {
  return std::jthread([this, &api](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      const std::vector<WirePart> parts = socket_->receive();
      if (parts.empty()) continue;
      const ApiReply reply = answer(api, parts);
      socket_->send({encode_reply_header(reply), reply.body.bytes()});
    }
  });
}

}  // namespace conestream
