#include "transport/sockets/loopback_gate.hpp"

#include <fcntl.h>
#include <sys/socket.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <thread>

#include "core/error.hpp"
#include "core/support/stopwatch.hpp"
#include "io/files/file.hpp"
#include "transport/sockets/descriptor.hpp"
#include "transport/sockets/tcp_connection.hpp"

namespace conestream {
namespace {

constexpr double kHangUpMs = 2000;
constexpr std::string_view kOtherGuard = "--allow, or --key and --client-key";

/// One of ZeroMQ's connections.
struct Link {
  int number;  ///< ZeroMQ may close this descriptor at any time, and the number may then be used again.
  Descriptor copy;
  ino_t inode;
};

TcpAddress address_in(const std::string& endpoint) {
  const std::size_t start = endpoint.find("//") + 2, colon = endpoint.rfind(':');
  std::string host = endpoint.substr(start, colon - start);
  std::erase_if(host, [](char c) { return c == '[' || c == ']'; });
  return {parse_ip_address(host).value_or(in6_addr{}), std::stoi(endpoint.substr(colon + 1))};
}

bool is_listener(int descriptor) {
  int listens = 0;
  socklen_t size = sizeof listens;
  return getsockopt(descriptor, SOL_SOCKET, SO_ACCEPTCONN, &listens, &size) == 0 && listens != 0;
}

std::vector<Link> links_of(const TcpAddress& endpoint, bool connects) {
  const auto belongs = [&](int descriptor) {
    const TcpConnection connection = TcpConnection::of(descriptor);
    return (connects ? connection.peer : connection.own) == endpoint && !is_listener(descriptor);
  };
  std::vector<Link> links;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    const int number = std::stoi(entry.path().filename());
    // The listing may come to show a copy made here, which ZeroMQ would never close.
    const auto is_copy = [&](const Link& link) { return link.copy.number() == number; };
    if (!belongs(number) || std::ranges::any_of(links, is_copy)) continue;
    Descriptor copy(fcntl(number, F_DUPFD_CLOEXEC, 0));
    if (copy.number() < 0 && errno != EBADF) throw Error("cannot check its user: {}", system_cause());
    const ino_t inode = socket_inode(copy.number());
    if (belongs(copy.number())) links.push_back({number, std::move(copy), inode});
  }
  return links;
}

void hang_up(const Link& link) {
  shutdown(link.copy.number(), SHUT_RDWR);
  for (const Stopwatch waiting; socket_inode(link.number) == link.inode;) {
    if (waiting.milliseconds() > kHangUpMs) throw Error("another user's connection could not be closed");
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace

Verdict LoopbackGate::judge(const std::string& endpoint, bool connects, const LocalUsers& users) {
  std::string cause;
  std::set<ino_t> admitted;
  std::vector<Link> strangers;
  for (Link& link : links_of(address_in(endpoint), connects)) {
    const std::string objection = admitted_.contains(link.inode)
                                      ? ""
                                      : users.objection(TcpConnection::of(link.copy.number()).peer_user(), kOtherGuard);
    if (objection.empty()) {
      admitted.insert(link.inode);
    } else {
      cause = objection;
      strangers.push_back(std::move(link));
    }
  }
  admitted_ = std::move(admitted);
  if (admitted_.empty()) return {false, cause.empty() ? users.objection(std::nullopt, kOtherGuard) : cause};
  for (const Link& stranger : strangers) hang_up(stranger);
  return {true, cause};
}

}  // namespace conestream
