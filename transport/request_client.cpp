#include "transport/request_client.hpp"

#include <utility>

#include "core/error.hpp"
#include "core/stopwatch.hpp"
#include "transport/request_format.hpp"
#include "transport/sockets/client_socket.hpp"
#include "transport/sockets/parts.hpp"

namespace conestream {
namespace {

constexpr double kLongestAnswerMs = 600'000;  // A restarted service first finishes the scans in its journals.

}  // namespace

RequestClient::RequestClient(ZmqEndpoint endpoint, std::optional<ClientKeys> keys, double wait_s)
    : endpoint_(std::move(endpoint)), keys_(std::move(keys)), wait_s_(wait_s) {
  reconnect();
}

RequestClient::~RequestClient() = default;

void RequestClient::reconnect() { link_ = std::make_unique<ClientSocket>(zmq::socket_type::req, endpoint_, keys_); }

bool RequestClient::is_offered() {
  ConnectionWatch& watch = *link_->watch;
  for (const Stopwatch waiting; waiting.milliseconds() < 1000 * wait_s_; watch.catch_up(ClientSocket::kPollMs)) {
    if (watch.established || watch.lost) return true;
    if (watch.retries > 1 || watch.failed_handshakes > 0) break;
  }
  return false;
}

ApiReply RequestClient::ask(const ApiRequest& request) {
  const Stopwatch asking;
  Stopwatch away;
  for (bool sent = false; away.milliseconds() < 1000 * wait_s_ && asking.milliseconds() < kLongestAnswerMs;) {
    link_->watch->catch_up();
    if (link_->watch->lost) reconnect(), sent = false;
    sent = sent || send_parts(link_->socket, {encode_request_header(request), request.body});
    if (!sent) continue;
    if (const std::vector<WirePart> parts = receive_parts(link_->socket, 3); !parts.empty()) return decode_reply(parts);
    away = {};
  }
  throw Error("the service did not answer at {} for {:.3g} s", endpoint_.text(), asking.milliseconds() / 1000);
}

}  // namespace conestream
