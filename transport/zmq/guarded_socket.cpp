#include "transport/zmq/guarded_socket.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "core/error.hpp"
#include "core/log.hpp"
#include "core/support/text.hpp"
#include "transport/zmq/parts.hpp"

namespace conestream {
namespace {

constexpr int kPatienceMs = 50, kHandshakeMs = 5000, kKeepAliveS = 5, kKeepAliveProbes = 3;
constexpr std::size_t kPartsKept = 3;  // One more than any message has.

/// The parts of a request in the ZeroMQ Authentication Protocol, RFC 27.
struct ZapPart {
  enum : std::size_t { version, request_id, domain, address, identity, mechanism, credential, count };
};

std::string z85_key(std::string_view bytes) {
  std::array<char, 41> text{};
  if (bytes.size() == 32) zmq_z85_encode(text.data(), reinterpret_cast<const std::uint8_t*>(bytes.data()), 32);
  return text.data();
}

Verdict judge_address(std::string_view peer, const std::vector<Network>& networks) {
  const in6_addr from = Network::parse(std::string(peer.substr(0, peer.find('%')))).address;
  if (std::ranges::any_of(networks, [&](const Network& each) { return each.contains(from); })) return {true};
  return {false, "--allow does not name it"};
}

/// ZeroMQ gives such a peer's address as HOST:UID:GID:PID, and the host may be empty.
Verdict judge_ipc_peer(std::string_view peer, const LocalUsers& users) {
  const std::vector<std::string_view> fields = words_of(peer, ":");
  const std::optional<uid_t> user = fields.size() < 3 ? std::nullopt : parse_number(fields[fields.size() - 3]);
  const std::string objection = users.objection(user, "--key and --client-key");
  return {objection.empty(), objection};
}

/// Peers try again several times a second, so after the first ten refusals ever fewer are logged.
void log_refusal(std::uint64_t count, std::string_view peer, std::string_view endpoint, std::string_view cause) {
  if (count <= 10 || std::has_single_bit(count)) logging::warning("refused {} on {}: {}", peer, endpoint, cause);
}

/// The handshake decides who is admitted, and can say why not.
void open_to_every_user(const ZmqEndpoint& bound) {
  constexpr mode_t kReadAndWrite = 0666;
  if (bound.is_ipc() && !bound.is_abstract())
    chmod(bound.text().substr(bound.text().find("//") + 2).c_str(), kReadAndWrite);
}

}  // namespace

GuardedSocket::GuardedSocket(SocketPlan plan) : plan_(std::move(plan)), socket_(context_, plan_.type) {
  if (!plan_.endpoint.is_local() && !plan_.access.key && plan_.access.networks.empty()) {
    throw InputError(
        "{} is beyond loopback, so it needs --allow with the peers' addresses or, for senders that can do CURVE, "
        "--key and --client-key",
        plan_.endpoint.text());
  }
  zmq::socket_t zap(context_, zmq::socket_type::rep);
  zap.set(zmq::sockopt::linger, 0);
  zap.bind("inproc://zeromq.zap.01");  // First of all: without a handler ZeroMQ admits everyone.
  set_options();
  watch_.emplace(context_, socket_);
  attach();
  endpoint_ = plan_.connects ? plan_.endpoint.text() : socket_.get(zmq::sockopt::last_endpoint);
  zap_handler_ = std::jthread(&GuardedSocket::answer_zap_requests, this, std::move(zap));
}

GuardedSocket::~GuardedSocket() {
  watch_.reset();
  socket_.close();
  context_.shutdown();
}

void GuardedSocket::set_options() {
  namespace option = zmq::sockopt;
  socket_.set(option::linger, 0);
  socket_.set(option::rcvtimeo, kPatienceMs);
  socket_.set(option::rcvhwm, plan_.queued_messages);
  socket_.set(option::sndhwm, plan_.queued_messages);
  socket_.set(option::maxmsgsize, static_cast<std::int64_t>(plan_.largest_part));
  socket_.set(option::handshake_ivl, kHandshakeMs);
  socket_.set(option::ipv6, plan_.endpoint.is_ipv6());
  // A peer that loses power never hangs up. ZeroMQ's own heartbeat would also cut one that is merely held back.
  socket_.set(option::tcp_keepalive, 1);
  socket_.set(option::tcp_keepalive_idle, kKeepAliveS);
  socket_.set(option::tcp_keepalive_intvl, kKeepAliveS);
  socket_.set(option::tcp_keepalive_cnt, kKeepAliveProbes);
  socket_.set(option::zap_domain, "conestream");  // Without one, ZeroMQ asks the handler about CURVE peers alone.
  if (plan_.type == zmq::socket_type::sub) socket_.set(option::subscribe, "");
  if (plan_.access.key) {
    socket_.set(option::curve_server, true);
    socket_.set(option::curve_secretkey, plan_.access.key->secret_key);
  }
}

void GuardedSocket::attach() {
  const std::string& text = plan_.endpoint.text();
  try {
    if (plan_.connects) return socket_.connect(text);
    plan_.endpoint.check_path_is_free();
    socket_.bind(text);
    open_to_every_user(plan_.endpoint);
  } catch (const zmq::error_t& error) {
    throw InputError("cannot {} '{}': {}", plan_.connects ? "connect to" : "listen on", text, error.what());
  }
}

std::vector<WirePart> GuardedSocket::receive() {
  // ZeroMQ drops a reply if it believes the queue full, and hears that it has emptied only while it waits or is asked
  // for its events. On a busy machine, several requests in a row may be there without a wait.
  if (plan_.type == zmq::socket_type::rep) std::ignore = socket_.get(zmq::sockopt::events);
  std::vector<WirePart> parts = receive_parts(socket_, kPartsKept);
  for (const std::string_view cause : watch_->catch_up()) log_refusal(++dropped_peers_, "a peer", endpoint_, cause);
  if (plan_.connects && parts.empty()) mend_connection();
  return parts;
}

void GuardedSocket::send(const std::vector<std::string_view>& parts) { send_parts(socket_, parts); }

/// Only while nothing is queued, for a new connection drops the queue.
void GuardedSocket::mend_connection() {
  if (std::exchange(was_connected_, watch_->established) != watch_->established) {
    logging::info("{} {}", watch_->established ? "connected to" : "lost the connection to", endpoint_);
  }
  // Seen twice, so ZeroMQ is not just about to try again itself.
  if (!std::exchange(was_abandoned_, watch_->abandoned) || !watch_->abandoned) return;
  watch_->abandoned = was_abandoned_ = false;
  zmq_disconnect(socket_.handle(), endpoint_.c_str());
  attach();
}

Verdict GuardedSocket::judge(std::string_view peer, std::string_view client_key) {
  const Access& access = plan_.access;
  if (access.key && std::ranges::count(access.client_keys, client_key) == 0) {
    return {false, fmt::format("its key {} is no --client-key", client_key)};
  }
  try {
    if (!access.networks.empty() && !plan_.endpoint.is_ipc()) return judge_address(peer, access.networks);
    if (access.key) return {true};
    if (plan_.endpoint.is_ipc()) return judge_ipc_peer(peer, access.users);
    return gate_.judge(endpoint_, plan_.connects, access.users);
  } catch (const std::runtime_error& error) {
    return {false, error.what()};
  }
}

void GuardedSocket::answer_zap_requests(zmq::socket_t zap) {
  try {
    for (std::uint64_t refused = 0, connection = 1;; ++connection) {
      std::vector<WirePart> request = receive_parts(zap, ZapPart::count);
      request.resize(ZapPart::count);
      const std::string_view peer = request[ZapPart::address].bytes();
      const auto [admits, cause] = judge(peer, z85_key(request[ZapPart::credential].bytes()));
      if (!cause.empty()) log_refusal(++refused, peer, endpoint_, cause);
      const std::string user_id = std::to_string(connection);  // See Inbox.
      send_parts(zap, {"1.0", request[ZapPart::request_id].bytes(), admits ? "200" : "400", "", user_id, ""});
    }
  } catch (const zmq::error_t& error) {
    if (error.num() != ETERM) throw;  // Ending the process is better than going on unguarded.
  }
}

}  // namespace conestream
