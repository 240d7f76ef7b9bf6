#include "transport/dialects/wire_format.hpp"

#include <cstring>
#include <vector>

#include "tests/support/refusal.hpp"

namespace conestream::test {
namespace {

WirePart part_of(const std::string& bytes, std::size_t misalignment = 0) {
  const auto owner = std::make_shared<std::vector<char>>(bytes.size() + misalignment);
  std::ranges::copy(bytes, owner->data() + misalignment);
  return {{owner, owner->data() + misalignment}, bytes.size()};
}

const std::string kPixels("\1\0\2\0\3\0\4\0\5\0\6\1", 12);

/// Of two equal keys the later counts.
Message decode_frame_with(const std::string& more, const WirePart& pixels = part_of(kPixels)) {
  const std::string header = R"({"htype":"array-1.0","type":"uint16","shape":[2,3],"frame":4,"scan":"a")" + more + "}";
  return decode_message(JsonHeader(header), std::vector{part_of(header), pixels});
}

TEST(WireFormat, AFrameKeepsItsPartIfThatIsAligned) {
  for (const std::size_t misalignment : {0, 1}) {
    const WirePart pixels = part_of(kPixels, misalignment);
    const Frame frame = std::get<FrameMessage>(decode_frame_with(R"(,"ndattr":{"x":[1]},"dose":null)", pixels)).frame;
    EXPECT_EQ(frame.pixels == pixels.data, misalignment == 0);
    EXPECT_EQ(to_image(frame).at(2, 1), 262);
  }
}

TEST(WireFormat, OnlyAProjectionHasAVoltage) {
  EXPECT_EQ(std::get<FrameMessage>(decode_frame_with(R"(,"kv":81.5)")).kv, 81.5);
  EXPECT_EQ(std::get<FrameMessage>(decode_frame_with(R"(,"kind":"dark","kv":0)")).kv, std::nullopt);
}

TEST(WireFormat, ATokenCountsWithOrWithoutAReceipt) {
  const Ticket ticket = ticket_of(JsonHeader(R"({"token":"t","receipt":7})"));
  EXPECT_EQ(ticket.token, "t");
  EXPECT_EQ(ticket.receipt, 7);
  const Ticket token_alone = ticket_of(JsonHeader(R"({"token":"t"})"));
  EXPECT_EQ(token_alone.token, "t");
  EXPECT_EQ(token_alone.receipt, 0);
}

TEST(WireFormat, NamesWhatIsWrongWithAFrame) {
  const std::pair<std::string, const char*> faults[] = {
      {R"(,"type":"int64")", "int64"},
      {R"(,"shape":[2,2])", "has 12"},
      {R"(,"shape":[6])", "'shape'"},
      {R"(,"shape":[-2,-3])", "'shape'"},
      {R"(,"shape":[4294967298,3])", "'shape'"},
      {R"(,"frame":-1)", "'frame'"},
      {R"(,"frame":1.5)", "'frame'"},
      {R"(,"frame":1099511627776)", "'frame'"},
      {R"(,"scan":null)", "no 'scan'"},
      {R"(,"kind":"white")", "white"},
      {R"(,"angle_deg":"12")", "'angle_deg'"},
      {R"(,"angle_deg":1e999)", "JSON"},
      {R"(,"dose":0)", "'dose'"},
      {R"(,"kv":110000)", "kilovolts"},
      {R"(,"kv":"110")", "'kv'"},
      {R"(,"endianness":"big")", "little-endian"},
      {R"(,"htype":"array-2.0")", "array-2.0"},
      {R"(,"x":)" + std::string(kMaxHeaderBytes, '['), "limit"},
      {R"(,"type":)" + std::string(30'000, '[') + std::string(30'000, ']'), "'type'"}};
  for (const auto& fault : faults) EXPECT_THAT([&] { decode_frame_with(fault.first); }, is_refused_with(fault.second));
}

}  // namespace
}  // namespace conestream::test
