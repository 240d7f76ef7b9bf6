// One patient's name, position or calibration must never pass to another's scan.
#include "tests/support/service_bench.hpp"

namespace conestream::test {
namespace {

StartMessage feet_first(const std::string& scan) { return {.scan = scan, .patient_position = "FFS"}; }

class Identity : public ::testing::Test {
 protected:
  bool is_feet_first(const std::string& id) const { return bench.report(id)["patient_position"] == "FFS"; }

  ServiceBench bench{{water().setup()}};
};

TEST_F(Identity, AStartThatOnlySilenceFollowsIsTheNextScans) {
  bench.views("x", denser(), 0, 50);
  bench.service.receive(feet_first("x"));
  bench.service.tick(ScanService::Clock::now() + std::chrono::hours(1));
  bench.views("x", water());
  EXPECT_FALSE(is_feet_first("x"));
  EXPECT_TRUE(is_feet_first("x~2"));
}

TEST_F(Identity, ARepeatOfAnOldStartDoesNotEraseTheNewOne) {
  bench.start("a");
  bench.views("a", denser());
  bench.service.receive(feet_first("b"));
  bench.start("a");
  bench.views("b", water());
  EXPECT_TRUE(is_feet_first("b"));
}

TEST_F(Identity, AScanOfTwoViewsDoesNotAbsorbTheNext) {
  bench.service.receive(feet_first("x"));
  bench.views("x", denser(), 0, 2);
  bench.views("x", water());
  bench.end("x");
  EXPECT_EQ(bench.report("x")["views_used"], 2);
  EXPECT_EQ(bench.report("x~2")["views_used"], kViews);
  EXPECT_EQ(bench.report("x~2")["status"], "failed") << "nothing says how this patient lies";
}

TEST_F(Identity, TwoStraysDoNotSplitAScan) {
  bench.service.receive(feet_first("x"));
  bench.views("x", water(), 0, 30);
  bench.views("x", denser(), 1, 3);
  bench.views("x", water(), 30);
  EXPECT_EQ(bench.report("x")["status"], "complete");
  EXPECT_EQ(bench.report("x")["rejected_messages"], 2);
}

TEST_F(Identity, ARejectedMessageDoesNotCostAScanItsStart) {
  bench.service.receive(feet_first("a"));
  bench.service.reject("garbage");
  bench.start("b");
  bench.views("a", water());
  EXPECT_TRUE(is_feet_first("a~2"));
}

TEST_F(Identity, ASlowRetakeDoesNotCompleteTheScanBefore) {
  bench.views("x", denser(), 1);
  bench.end("x");
  bench.views("x", water(), 0, 1);
  bench.service.tick(ScanService::Clock::now() + std::chrono::seconds(5));
  bench.views("x", water(), 1);
  EXPECT_EQ(bench.ids().size(), 2);
  EXPECT_LT(largest_difference(bench.volume("x~2"), undisturbed(water())), kRounding);
}

TEST(IdentityAcrossProcesses, ALateStartMayStillTurnOutToBeTheNextScans) {
  const BenchSettings settings;
  {
    ServiceBench first({water().setup()}, settings);
    first.views("x", denser(), 0, 50);
    first.service.receive(feet_first("x"));
    first.wait_for_open_journal([](const Journal& journal) { return journal.note.start.has_value(); });
  }
  ServiceBench second({water().setup()}, settings);
  second.views("x", water());
  EXPECT_EQ(second.report("x")["patient_position"], nullptr);
  EXPECT_EQ(second.report("x~2")["patient_position"], "FFS");
}

TEST(IdentityAcrossProcesses, AStartOutlastsAShutdown) {
  const BenchSettings settings;
  {
    ServiceBench first({water().setup()}, settings);
    first.service.receive(feet_first("a"));
    first.service.shut_down();
  }
  ServiceBench second({water().setup()}, settings);
  second.views("a", water());
  EXPECT_EQ(second.report("a")["patient_position"], "FFS");
}

TEST_F(Identity, AReplaysFlatIsForItAlone) {
  bench.calibration("before", water());
  bench.views("before", water());
  bench.service.receive(StartMessage{.scan = "old", .replay = true});
  bench.service.receive(FrameMessage{"old", FrameKind::flat, 0, to_frame(Image<float>(48, 32, 60'000))});
  bench.views("old", water());
  bench.views("after", water());
  EXPECT_GT(largest_difference(bench.volume("old"), bench.volume("before")), 10 * kRounding);
  EXPECT_LT(largest_difference(bench.volume("after"), bench.volume("before")), kRounding);
}

TEST_F(Identity, BlankAndSaturatedFlatsStayOutOfTheMean) {
  bench.calibration("clean", water());
  bench.views("clean", water());
  bench.calibration("arc", water());
  bench.service.receive(FrameMessage{"arc", FrameKind::flat, 3, water().dark(9)});
  bench.service.receive(FrameMessage{"arc", FrameKind::flat, 4, to_frame(Image<std::uint16_t>(48, 32, 65'535))});
  bench.views("arc", water());
  EXPECT_EQ(bench.report("arc")["status"], "complete");
  EXPECT_NE(bench.report("arc")["findings"].dump().find("2 of the 5 flats"), std::string::npos);
  EXPECT_LT(largest_difference(bench.volume("arc"), bench.volume("clean")), kRounding);
}

}  // namespace
}  // namespace conestream::test
