// Several senders at once: each message has one owner.
#include <gmock/gmock.h>

#include "tests/support/senders.hpp"

namespace conestream::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Rivals : public ::testing::Test {
 protected:
  void expect_scan(const std::string& id, const std::string& patient_id, const Simulator& scanner) const {
    EXPECT_EQ(bench.report(id)["status"], "complete") << id;
    EXPECT_EQ(bench.report(id)["patient"].value("patient_id", ""), patient_id) << id;
    EXPECT_LT(largest_difference(bench.volume(id), undisturbed(scanner)), kRounding) << id;
  }

  ServiceBench bench{{water().setup()}};
  Sender first{bench}, second{bench};
};

TEST_F(Rivals, OneThatEndsFirstDoesNotWaitForTheLiveScan) {
  first.start("x", "A");
  first.views("x", water(), 0, 30);
  second.start("x", "B");
  second.views("x", denser(), 0, 40);
  EXPECT_EQ(bench.monitor.state().live.value().patient.record.patient_id, "A");
  EXPECT_THAT(bench.monitor.state().waiting, ElementsAre("x"));
  second.views("x", denser(), 40);
  expect_scan("x", "B", denser());
  EXPECT_EQ(bench.monitor.state().live.value().views_received, 30);
  first.views("x", water(), 30);
  expect_scan("x~2", "A", water());
}

TEST_F(Rivals, AStartOutlastsTheStartsAfterIt) {
  for (int number = 0; number < 20; ++number) first.start(std::to_string(number), std::to_string(number));
  first.views("19", denser());
  first.views("0", water());
  expect_scan("0", "0", water());
  EXPECT_THAT(bench.report("0")["files"], ::testing::Contains(ScanJournal::kFile));
}

TEST_F(Rivals, ASenderThatReconnectsKeepsItsScan) {
  first.start("x", "A");
  first.reconnect();
  first.views("x", water(), 0, 30);
  first.reconnect();
  first.views("x", water(), 30);
  expect_scan("x", "A", water());
}

TEST_F(Rivals, ANewcomerDoesNotCompleteAnAbandonedScan) {
  first.start("x", "A");
  first.views("x", water(), 0, 30);
  first.hang_up();
  for (int view = kViews - 1; view >= 0; --view) second.views("x", denser(), view, view + 1);
  second.end("x");
  EXPECT_EQ(bench.report("x")["views_used"], 30);
  EXPECT_THAT(bench.report("x~2")["findings"].dump(), HasSubstr("may be those of the scan before"));
  EXPECT_TRUE(bench.report("x~3")["patient"].empty());
}

TEST_F(Rivals, FramesDoNotTakeTheStartOfAnotherOpenConnection) {
  first.start("x", "A");
  second.views("x", denser());
  second.end("x");
  EXPECT_THAT(bench.report("x")["failure"].get<std::string>(), HasSubstr("gave the position FFS"));
  first.views("x", water());
  expect_scan("x~2", "A", water());
}

TEST_F(Rivals, ATokenJoinsSeveralConnections) {
  const Sender control(bench, "t"), data(bench, "t");
  control.start("x", "A");
  data.views("x", water(), 0, 30);
  control.views("x", water(), 30);
  expect_scan("x", "A", water());
}

TEST_F(Rivals, EachIsCorrectedWithItsOwnFlats) {
  const Image<float>& flat = water().setup().detector.flat_field.flat;
  Image<float> dimmer = flat;
  for (float& pixel : dimmer.pixels) pixel *= 0.7F;
  first.start("x", "A");
  second.start("x", "B");
  for (int index = 0; index < 2; ++index) {
    first.send(FrameMessage{"x", FrameKind::flat, index, to_frame(flat)});
    second.send(FrameMessage{"x", FrameKind::flat, index, to_frame(dimmer)});
  }
  first.views("x", water());
  expect_scan("x", "A", water());
}

TEST_F(Rivals, TheFifthIsTurnedAwayWithTheCause) {
  std::vector<Sender> senders;
  for (int count = 0; count < 4; ++count) senders.emplace_back(bench).views("x", water(), 0, 2);
  first.start("y", "A");
  first.views("y", water(), 0, 10);
  senders.back().end("x");
  first.views("y", water(), 10);
  first.end("y");
  EXPECT_THAT(bench.report("y")["failure"].get<std::string>(), HasSubstr("send this one later"));
  first.start("y", "A");
  first.views("y", water());
  expect_scan("y~2", "A", water());
}

TEST_F(Rivals, AStartOnAnotherConnectionPutsEarlierFramesInDoubt) {
  second.views("x", water(), 0, 2);
  first.start("x", "A");
  second.views("x", water(), 2);
  second.end("x");
  EXPECT_EQ(bench.report("x")["status"], "failed");
}

TEST_F(Rivals, AFrameThatIsSentAgainShowsWhoseTheConnectionIs) {
  first.start("x", "A");
  first.views("x", water(), 0, 31);
  second.start("x", "B");
  second.views("x", denser(), 0, 30);
  first.reconnect();
  second.reconnect();
  first.views("x", water(), 30);
  second.views("x", denser(), 29);
  expect_scan("x", "A", water());
  expect_scan("x~2", "B", denser());
}

TEST_F(Rivals, ACancelledStartTakesNoLaterScan) {
  first.send(StartMessage{.scan = "x", .record = {.patient_id = "Z"}, .token = "z"});
  first.send(StartMessage{.scan = "x", .patient_position = "FFS", .record = {.patient_id = "A"}, .token = "a"});
  first.views("x", water(), 0, 2);
  first.reconnect();
  first.views("x", water(), 2);
  expect_scan("x", "A", water());
}

TEST_F(Rivals, AScanWhoseOwnFlatsAreGoneFails) {
  first.send(FrameMessage{"x", FrameKind::flat, 0, water().flat(0)});
  first.start("x", "A");
  for (int other = 0; other < 10; ++other)
    second.send(FrameMessage{std::to_string(other), FrameKind::flat, 0, water().flat(1)});
  first.views("x", water());
  first.end("x");
  EXPECT_THAT(bench.report("x")["failure"].get<std::string>(), HasSubstr("flats that it brought"));
}

TEST_F(Rivals, AGoodFrameReplacesABlankOneWhileAnotherScanIsLive) {
  second.views("y", denser(), 0, 2);
  first.start("x", "A");
  first.views("x", water(), 0, 20);
  first.send(FrameMessage{.scan = "x", .index = 20, .frame = water().dark(0)});
  first.views("x", water(), 20);
  expect_scan("x", "A", water());
}

TEST_F(Rivals, ASenderThatOnlyPausedCanGoOnAfterManyOtherScans) {
  first.start("x", "A");
  first.views("x", water(), 0, 30);
  bench.service.tick(ScanService::Clock::now() + std::chrono::hours(1));
  for (const char* name : {"a", "b", "c"}) second.views(name, denser());
  first.views("x", water(), 30);
  expect_scan("x~2", "A", water());
}

TEST(RivalsAcrossProcesses, TokensKeepThemApart) {
  const BenchSettings settings;
  std::optional<ServiceBench> bench(std::in_place, std::vector{water().setup()}, settings);
  for (const auto& [who, scanner] : {std::pair{"A", &water()}, {"B", &denser()}}) {
    const Sender sender(*bench, who);
    sender.start("x", who);
    sender.views("x", *scanner, 0, scanner == &water() ? 40 : 20);
    bench->wait_for_journal("x");
  }
  bench.emplace(std::vector{water().setup()}, settings);
  Sender(*bench, "A").views("x", water(), 40);
  Sender(*bench, "B").views("x", denser(), 20);
  EXPECT_EQ(bench->report("x")["patient"]["patient_id"], "A");
  EXPECT_LT(largest_difference(bench->volume("x"), undisturbed(water())), kRounding);
  EXPECT_LT(largest_difference(bench->volume("x~2"), undisturbed(denser())), kRounding);
}

}  // namespace
}  // namespace conestream::test
