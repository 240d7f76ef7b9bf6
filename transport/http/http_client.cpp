#include "transport/http/http_client.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <utility>

#include "core/support/text.hpp"
#include "transport/sockets/tcp_listener.hpp"

namespace conestream {
namespace {

using enum HttpClient::Stage;

constexpr std::string_view kApiPrefix = "/api/";
constexpr double kWholeRequestMs = 10'000, kStallMs = 5000, kLeavingMs = 2000, kHeartbeatMs = 1000;

iovec rest_of(std::string_view bytes, std::size_t offset) {
  return {const_cast<char*>(bytes.data()) + offset, bytes.size() - offset};
}

}  // namespace

HttpClient::HttpClient(Descriptor socket, const HttpGuard& guard, WorkerPool& workers)
    : socket_(std::move(socket)), guard_(guard), workers_(workers) {}

void HttpClient::answer(const ApiReply& reply) {
  stage_ = answered;
  queue(first_piece(reply, request_.method));
}

void HttpClient::serve(std::function<ReplyPiece()> work) {
  stage_ = served;
  coming_piece_ = workers_.start(std::move(work));
}

void HttpClient::start_stream() {
  stage_ = streaming;
  queue({.head = event_stream_head()});
}

void HttpClient::offer_event(const std::string& event) {
  if (stage_ != streaming || unsent() > 0) return;
  if (event == last_event_ && waiting_.milliseconds() < kHeartbeatMs) return;
  last_event_ = event;
  queue({.body = event});
}

/// A client may close its half of the connection and still want its reply, so nothing is read while that is due.
pollfd HttpClient::interest() const {
  const bool reads = stage_ == asking || stage_ == streaming || stage_ == leaving;
  const auto events = static_cast<short>((reads ? POLLIN : 0) | (unsent() > 0 ? POLLOUT : 0));
  return {events != 0 ? socket_.number() : -1, events};
}

void HttpClient::advance(bool socket_is_ready) {
  if (socket_is_ready && (interest().events & POLLIN) != 0) receive();
  if (socket_is_ready && stage_ != gone && unsent() > 0) send();
  if (coming_piece_.valid() && coming_piece_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
    collect_piece();
  }
  if (is_overdue()) stage_ = gone;
}

void HttpClient::receive() {
  std::array<char, 16'384> bytes{};
  const ssize_t count = recv(socket_.number(), bytes.data(), bytes.size(), 0);
  if (count == 0 || (count < 0 && !would_block())) stage_ = gone;
  if (count > 0 && stage_ == asking) read_request({bytes.data(), static_cast<std::size_t>(count)});
}

void HttpClient::read_request(std::string_view bytes) {
  const std::optional<ApiReply> malformed = reader_.add(bytes);
  if (reader_.has_head() && !is_admitted_) pass_guard();
  if (stage_ != asking) return;
  if (malformed) return answer(*malformed);
  if (reader_.is_whole()) {
    request_.body = reader_.request().body;
    stage_ = asked;
  }
}

/// This comes before the body is waited for.
void HttpClient::pass_guard() {
  request_ = reader_.request();
  asks_api_ = request_.path.starts_with(kApiPrefix);
  request_.path.erase(0, asks_api_ ? kApiPrefix.size() : 1);
  const Credentials caller{TcpConnection::of(socket_.number()), reader_.header("Host"), reader_.header("Origin"),
                           reader_.header("Sec-Fetch-Site"), reader_.header("Authorization")};
  if (const auto refusal = asks_api_ ? guard_.refuse_api(caller) : guard_.refuse_page(caller)) return answer(*refusal);
  is_admitted_ = true;
  if (!reader_.is_whole() && lower_case(reader_.header("Expect")) == "100-continue") {
    constexpr std::string_view kContinue = "HTTP/1.1 100 Continue\r\n\r\n";  // A fresh socket always has room for it.
    ::send(socket_.number(), kContinue.data(), kContinue.size(), MSG_NOSIGNAL);
  }
}

void HttpClient::collect_piece() {
  try {
    queue(coming_piece_.get());
  } catch (const std::exception&) {
    stage_ = gone;  // The client sees that the reply is shorter than its Content-Length.
  }
}

void HttpClient::queue(ReplyPiece piece) {
  outbox_ = std::move(piece);
  waiting_ = {};
  send();
}

void HttpClient::send() {
  const std::size_t sent_of_head = std::min(sent_, outbox_.head.size());
  std::array parts{rest_of(outbox_.head, sent_of_head), rest_of(outbox_.body.bytes(), sent_ - sent_of_head)};
  const msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
  const ssize_t count = sendmsg(socket_.number(), &message, MSG_NOSIGNAL);
  if (count < 0) {
    if (!would_block()) stage_ = gone;
    return;
  }
  waiting_ = {};
  sent_ += count;
  if (unsent() > 0) return;
  sent_ = 0;
  if (std::function<ReplyPiece()> make_next = std::exchange(outbox_, {}).next) {
    serve(std::move(make_next));
  } else if (stage_ != streaming) {
    shutdown(socket_.number(), SHUT_WR);
    stage_ = leaving;
  }
}

bool HttpClient::is_overdue() const {
  if (stage_ == asking) return waiting_.milliseconds() > kWholeRequestMs;
  if (stage_ == leaving) return waiting_.milliseconds() > kLeavingMs;
  return unsent() > 0 && waiting_.milliseconds() > kStallMs;
}

}  // namespace conestream
