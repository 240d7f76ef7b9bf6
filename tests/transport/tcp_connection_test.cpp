#include "transport/sockets/tcp_connection.hpp"

#include <gmock/gmock.h>
#include <linux/netlink.h>
#include <netdb.h>
#include <sys/socket.h>

#include "transport/igtl/igtl_listener.hpp"
#include "transport/sockets/local_users.hpp"
#include "transport/sockets/loopback_gate.hpp"

namespace conestream {
namespace {

using Source = std::optional<uid_t> (*)(const TcpConnection&);

struct Route {
  const char *listens_on, *connects_to;
};

/// Nothing if this machine lacks that kind of address.
std::optional<Descriptor> open_socket(const char* host, int port, decltype(connect) attach) {
  const addrinfo hints{.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(host, std::to_string(port).c_str(), &hints, &found) != 0) return std::nullopt;
  Descriptor made(socket(found->ai_family, SOCK_STREAM, 0));
  const bool attached = attach(made.number(), found->ai_addr, found->ai_addrlen) == 0;
  freeaddrinfo(found);
  return attached ? std::optional(std::move(made)) : std::nullopt;
}

class PeerUser : public testing::TestWithParam<std::tuple<Source, Route>> {};

TEST_P(PeerUser, IsKnownUntilThePeerCloses) {
  const auto [user_of, route] = GetParam();
  if (user_of == peer_user_by_netlink && Descriptor(socket(AF_NETLINK, SOCK_DGRAM, NETLINK_SOCK_DIAG)).number() < 0) {
    GTEST_SKIP() << "this system has no NETLINK_SOCK_DIAG";
  }
  const std::optional<Descriptor> listener = open_socket(route.listens_on, 0, bind);
  if (!listener || listen(listener->number(), 1) != 0) GTEST_SKIP() << "no " << route.listens_on;
  std::optional<Descriptor> client =
      open_socket(route.connects_to, TcpConnection::of(listener->number()).own.port, connect);
  if (!client) GTEST_SKIP() << "no " << route.connects_to;
  const Descriptor served(accept(listener->number(), nullptr, nullptr));

  const TcpConnection connection = TcpConnection::of(served.number());
  EXPECT_EQ(connection.own.host(), route.listens_on);
  EXPECT_EQ(connection.peer, TcpConnection::of(client->number()).own);
  EXPECT_EQ(user_of(connection), geteuid());
  EXPECT_EQ(user_of({.own = {connection.own.address, 1}, .peer = connection.own}), std::nullopt)
      << "a listener is no peer";
  client.reset();
  EXPECT_EQ(user_of(connection), std::nullopt);
}

INSTANTIATE_TEST_SUITE_P(Loopback, PeerUser,
                         testing::Combine(testing::Values(peer_user_by_netlink, peer_user_by_proc),
                                          testing::Values(Route{"127.0.0.1", "127.0.0.1"}, Route{"::1", "::1"},
                                                          Route{"127.0.0.1", "::ffff:127.0.0.1"})));

TEST(LoopbackGate, KeepsASenderThatHasClosedItsSocket) {
  const std::optional<Descriptor> listener = open_socket("127.0.0.1", 0, bind);
  ASSERT_TRUE(listener && listen(listener->number(), 1) == 0);
  const int port = TcpConnection::of(listener->number()).own.port;
  const std::string endpoint = "tcp://127.0.0.1:" + std::to_string(port);
  LoopbackGate gate;
  EXPECT_FALSE(gate.judge(endpoint, false, {}).admits) << "nobody is there";

  std::optional<Descriptor> sender = open_socket("127.0.0.1", port, connect);
  const Descriptor served(accept(listener->number(), nullptr, nullptr));
  EXPECT_TRUE(gate.judge(endpoint, false, {}).admits);
  sender.reset();
  EXPECT_EQ(gate.judge(endpoint, false, {}).objection, "");
  EXPECT_FALSE(LoopbackGate().judge(endpoint, false, {}).admits) << "it closed before it was judged";
}

TEST(LocalUsers, AdmitRootAndTheServiceButNobodyUnknown) {
  const LocalUsers users;
  EXPECT_EQ(users.objection(0, "--token"), "");
  EXPECT_EQ(users.objection(geteuid(), "--token"), "");
  EXPECT_THAT(users.objection(std::nullopt, "--token"), testing::HasSubstr("needs --token"));
  EXPECT_THAT(users.objection(4'000'123, "--token"), testing::HasSubstr("user 4000123 is not in the group"));
}

}  // namespace
}  // namespace conestream
