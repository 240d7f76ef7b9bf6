#include "transport/igtl/igtl_server.hpp"

#include <arpa/inet.h>
#include <openigtlink/igtl_header.h>
#include <openigtlink/igtl_image.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstring>
#include <future>
#include <thread>

#include "tests/support/refusal.hpp"
#include "transport/igtl/igtl_listener.hpp"

namespace conestream {
namespace {

using test::is_refused_with;
using ::testing::ElementsAre;

struct Received {
  std::string type, name, body;
};

/// Checks each message against the library's checksum.
class Client {
 public:
  explicit Client(const IgtlServer& server, const char* own_address = "127.0.0.1")
      : socket_(socket(AF_INET, SOCK_STREAM, 0)) {
    // Under ThreadSanitizer the server takes about a minute to halve the largest volume.
    const timeval patience{.tv_sec = 300};
    setsockopt(socket_.number(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    const sockaddr_in from{AF_INET, 0, {inet_addr(own_address)}};
    const sockaddr_in to{AF_INET, htons(server.port()), {htonl(INADDR_LOOPBACK)}};
    EXPECT_EQ(bind(socket_.number(), reinterpret_cast<const sockaddr*>(&from), sizeof from), 0);
    EXPECT_EQ(connect(socket_.number(), reinterpret_cast<const sockaddr*>(&to), sizeof to), 0);
  }

  void say(std::string_view bytes) const { send(socket_.number(), bytes.data(), bytes.size(), MSG_NOSIGNAL); }

  /// Fewer if the server hangs up.
  std::string take(std::size_t count) const {
    std::string bytes(count, '\0');
    bytes.resize(std::max<ssize_t>(0, recv(socket_.number(), bytes.data(), count, MSG_WAITALL)));
    return bytes;
  }

  Received next_of_any_type() const {
    igtl_header header{};
    if (take(sizeof header).copy(reinterpret_cast<char*>(&header), sizeof header) != sizeof header) return {};
    igtl_header_convert_byte_order(&header);
    Received message{{header.name, strnlen(header.name, sizeof header.name)},
                     {header.device_name, strnlen(header.device_name, sizeof header.device_name)},
                     take(header.body_size)};
    EXPECT_EQ(crc64(reinterpret_cast<unsigned char*>(message.body.data()), message.body.size(), 0), +header.crc);
    return message;
  }

  /// Passes over the greeting.
  Received next() const {
    const Received message = next_of_any_type();
    return message.type == "STATUS" ? next() : message;
  }

  /// An image as its name and its last voxel, and a string as its text.
  std::vector<std::string> next(int count) const {
    std::vector<std::string> lines(count);
    for (std::string& line : lines) {
      const Received message = next();
      if (message.type == "IMAGE") line = fmt::format("{} {:d}", message.name, message.body.back());
      if (message.type == "STRING") line = message.body.substr(4);
    }
    return lines;
  }

 private:
  Descriptor socket_;
};

Volume filled(int value, int side = 3) {
  Volume volume = Volume::zeros(Grid::centered({side, side, side}, {1, 1, 1}), PixelType::uint8);
  std::ranges::fill(volume.voxels<std::uint8_t>(), value);
  return volume;
}

igtl_image_header image_header_of(const std::string& body) {
  igtl_image_header header{};
  std::memcpy(&header, body.data(), sizeof header);
  igtl_image_convert_byte_order(&header);
  return header;
}

std::array<float, 12> matrix_of(const igtl_image_header& header) {
  std::array<float, 12> matrix{};
  std::memcpy(matrix.data(), header.matrix, sizeof matrix);
  return matrix;
}

/// More than the buffers of two sockets hold.
constexpr int kLargeSide = 400;

template <class Condition>
bool comes_true(Condition holds) {
  for (int tries = 0; tries < 3000 && !holds(); ++tries) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  return holds();
}

TEST(IgtlServer, StatesTheCentreInRas) {
  IgtlServer server({.port = 0});
  const Volume volume = Volume::zeros(Grid::centered({3, 4, 5}, {1, 2, 3}, {10, 20, 30}), PixelType::float32);
  volume.voxels<float>()[7] = 42;
  server.send_volume("knee", "complete", volume);
  const std::string body = Client(server).next().body;
  ASSERT_EQ(body.size(), IGTL_IMAGE_HEADER_SIZE + volume.bytes());
  const igtl_image_header header = image_header_of(body);
  EXPECT_THAT(matrix_of(header), ElementsAre(-1, 0, 0, 0, -2, 0, 0, 0, 3, -10, -20, 30));
  EXPECT_EQ(header.coord, IGTL_IMAGE_COORD_RAS);
  EXPECT_EQ(header.scalar_type, IGTL_IMAGE_STYPE_TYPE_FLOAT32);
  EXPECT_EQ(std::memcmp(&body[sizeof header], volume.data.get(), volume.bytes()), 0);
}

TEST(IgtlServer, ALateClientGetsTheLatestVolumeAndOnlyItsMask) {
  IgtlServer server({.port = 0});
  const Client early(server);
  ASSERT_EQ(early.next_of_any_type().type, "STATUS");
  ASSERT_TRUE(comes_true([&] { return server.wants_preview(); }));
  server.send_volume("a", "complete", filled(1));
  server.send_mask("a", filled(2));
  server.send_volume("b", "degraded", filled(3));
  server.send_mask("a", filled(4));
  server.send_mask("b", filled(5));
  EXPECT_THAT(early.next(7), ElementsAre("CBCT 1", "a: complete", "CBCT-mask 2", "CBCT-mask 0", "CBCT 3", "b: degraded",
                                         "CBCT-mask 5"));
  EXPECT_THAT(Client(server).next(4), ElementsAre("CBCT-mask 0", "CBCT 3", "b: degraded", "CBCT-mask 5"))
      << "it may have been here before, and still show the first mask";
}

TEST(IgtlServer, ARefinedVolumeHasItsOwnNameAndGoesWithItsScan) {
  IgtlServer server({.port = 0});
  server.send_volume("a", "degraded", filled(1));
  server.send_refined("a", "complete", filled(2));
  const Client early(server);
  EXPECT_THAT(early.next(4), ElementsAre("CBCT 1", "a: degraded", "CBCT-refined 2", "a: complete"));
  server.send_volume("b", "complete", filled(3));
  server.send_refined("a", "complete", filled(4));
  server.send_refined("b", "complete", filled(5));
  const auto news =
      ElementsAre("CBCT-refined 0", "b: complete", "CBCT 3", "b: complete", "CBCT-refined 5", "b: complete");
  EXPECT_THAT(early.next(6), news);
  EXPECT_THAT(Client(server).next(6), news);
}

TEST(IgtlServer, AFailureWipesAllThatTheEarlierScanLeft) {
  IgtlServer server({.port = 0});
  server.send_volume("a", "complete", filled(1));
  server.send_mask("a", filled(2));
  const Client early(server);
  EXPECT_THAT(early.next(3), ElementsAre("CBCT 1", "a: complete", "CBCT-mask 2"));
  server.send_preview("b", filled(3));
  EXPECT_THAT(early.next(2), ElementsAre("CBCT-preview 3", "b: partial"));
  server.send_failure("b");
  server.send_mask("a", filled(4));
  server.send_mask("b", filled(5));
  const auto wipes = ElementsAre("CBCT-mask 0", "CBCT-preview 0", "b: failed", "CBCT 0", "b: failed");
  EXPECT_THAT(early.next(5), wipes);
  EXPECT_THAT(Client(server).next(5), wipes);
  server.send_volume("c", "complete", filled(6));
  EXPECT_THAT(early.next(2), ElementsAre("CBCT 6", "c: complete"));
}

TEST(IgtlServer, APreviewOutlastsItsOwnVolumeButNotTheNext) {
  IgtlServer server({.port = 0});
  const Client client(server);
  ASSERT_EQ(client.next_of_any_type().type, "STATUS");
  server.send_preview("a", filled(1));
  EXPECT_THAT(client.next(2), ElementsAre("CBCT-preview 1", "a: partial"));
  server.send_volume("a", "complete", filled(2));
  server.send_volume("b", "complete", filled(3));
  EXPECT_THAT(client.next(6),
              ElementsAre("CBCT 2", "a: complete", "CBCT-preview 0", "b: complete", "CBCT 3", "b: complete"));
}

TEST(IgtlServer, AVolumeOf2GiBGoesAtHalfTheResolutionInTheSamePlace) {
  IgtlServer server({.port = 0});
  // Its zeros take no memory until they are written.
  const Volume volume = Volume::zeros(Grid::centered({1024, 1024, 512}, {1, 1, 1}, {10, 20, 30}), PixelType::float32);
  volume.voxels<float>()[volume.grid.offset(3, 1, 1)] = 800;
  server.send_volume("a", "complete", volume);
  const Client client(server);
  const std::string body = client.next().body;
  ASSERT_EQ(body.size(), IGTL_IMAGE_HEADER_SIZE + volume.bytes() / 8);
  EXPECT_THAT(matrix_of(image_header_of(body)), ElementsAre(-2, 0, 0, 0, -2, 0, 0, 0, 2, -10, -20, 30));
  std::array<float, 3> first_voxels{};
  std::memcpy(first_voxels.data(), &body[IGTL_IMAGE_HEADER_SIZE], sizeof first_voxels);
  EXPECT_THAT(first_voxels, ElementsAre(0, 100, 0));
  EXPECT_THAT(client.next(1), ElementsAre("a: complete, at 1/2 resolution"));
}

TEST(IgtlServer, AStalledClientSkipsPreviewsButNoVolumeAndHoldsUpNobody) {
  IgtlServer server({.port = 0});
  const Client stalled(server), brisk(server);
  ASSERT_TRUE(comes_true([&] { return server.client_count() == 2; }));
  server.send_volume("a", "complete", filled(1, kLargeSide));
  EXPECT_THAT(brisk.next(2), ElementsAre("CBCT 1", "a: complete"));
  for (const int scan : {2, 3}) {
    server.send_preview("b", filled(scan));
    EXPECT_THAT(brisk.next(2), ElementsAre(fmt::format("CBCT-preview {}", scan), "b: partial"));
    server.send_volume("b", "complete", filled(scan));
    EXPECT_THAT(brisk.next(2), ElementsAre(fmt::format("CBCT {}", scan), "b: complete"));
  }
  EXPECT_THAT(stalled.next(6), ElementsAre("CBCT 1", "a: complete", "CBCT 2", "b: complete", "CBCT 3", "b: complete"));
}

TEST(IgtlServer, LetsGoOfAClientThatFallsTooFarBehind) {
  IgtlServer server({.port = 0});
  const Client stalled(server);
  ASSERT_TRUE(comes_true([&] { return server.client_count() == 1; }));
  const Volume volume = filled(1, kLargeSide);
  for (int scan = 0; scan < 20; ++scan) server.send_volume("a", "complete", volume);
  EXPECT_TRUE(comes_true([&] { return server.client_count() == 0; }));
  EXPECT_TRUE(comes_true([&] { return volume.data.use_count() == 2; })) << "only the latest is kept";
  EXPECT_FALSE(server.wants_preview());
}

TEST(IgtlServer, DeliversWhatIsDueBeforeItStops) {
  std::optional<IgtlServer> server(std::in_place, IgtlSettings{.port = 0});
  const Client stalled(*server), brisk(*server);
  ASSERT_TRUE(comes_true([&] { return server->client_count() == 2; }));
  auto taken = std::async(std::launch::async, [&] { return brisk.next(3); });
  server->send_volume("a", "complete", filled(1, kLargeSide / 2));
  server.reset();
  EXPECT_THAT(taken.get(), ElementsAre("CBCT 1", "a: complete", ""));
}

TEST(IgtlServer, SendsNothingToAWebRequestAndIgnoresAClientsMessages) {
  IgtlServer server({.port = 0});
  server.send_volume("a", "complete", filled(1));
  const Client browser(server);
  browser.say("GET / HTTP/1.1\r\nHost: localhost\r\n\r\n");
  EXPECT_EQ(browser.take(1), "");
  const Client tracker(server);
  tracker.say({"\0\1TRANSFORM", 11});
  tracker.say(std::string(100'000, 'x'));
  EXPECT_THAT(tracker.next(1), ElementsAre("CBCT 1"));
}

TEST(IgtlServer, AdmitsOnlyTheAllowedAddresses) {
  IgtlServer server({.port = 0, .allowed = {"127.0.0.2, ::1", "127.0.1.64/26"}});
  server.send_volume("a", "complete", filled(1));
  for (const char* address : {"127.0.0.2", "127.0.1.127"}) EXPECT_EQ(Client(server, address).next().name, "CBCT");
  for (const char* address : {"127.0.0.1", "127.0.1.128"}) EXPECT_EQ(Client(server, address).take(1), "");
}

TEST(IgtlServer, RefusesUnsafeOrWrongSettings) {
  const auto starting = [](const IgtlSettings& settings) { return [settings] { IgtlServer{settings}; }; };
  EXPECT_THAT(starting({"0.0.0.0", 0}), is_refused_with("beyond loopback", "allowed addresses"));
  EXPECT_THAT(starting({"::", 0, {" "}}), is_refused_with("beyond loopback"));
  EXPECT_THAT(starting({.port = 0, .allowed = {"0.0.0.0/0"}}), is_refused_with("everyone"));
  for (const char* entry : {"slicer", "10.0.0", "10.0.0.0/33", "10.0.0.0/", "10.0.0.*"}) {
    EXPECT_THAT(starting({.port = 0, .allowed = {entry}}), is_refused_with(entry));
  }
  const IgtlServer first({.port = 0});
  EXPECT_THAT(starting({.port = first.port()}), is_refused_with("in use"));
}

}  // namespace
}  // namespace conestream
