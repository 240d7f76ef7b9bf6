#include <gmock/gmock.h>

#include <numeric>
#include <random>

#include "journal/journalled_scan.hpp"
#include "tests/support/refusal.hpp"
#include "tests/support/service_bench.hpp"

namespace conestream::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using namespace std::chrono_literals;

class LifeCycle : public ::testing::Test, public ServiceBench {
 protected:
  LifeCycle() : ServiceBench({water().setup()}) {}

  void expect_scan(const std::string& id, const Simulator& scanner) {
    EXPECT_EQ(report(id)["status"], "complete") << id;
    EXPECT_LT(largest_difference(volume(id), undisturbed(scanner)), kRounding) << id;
  }
};

TEST_F(LifeCycle, EndsInEachOfItsWays) {
  views("all", water());
  views("end", water(), 1);
  end("end");
  views("next", water(), 1);
  start("idle");
  service.tick(ScanService::Clock::now() + 1h);
  views("idle", water(), 1);
  service.tick(ScanService::Clock::now() + 5s);
  EXPECT_TRUE(monitor.state().live);
  service.tick(ScanService::Clock::now() + 11s);
  views("stop", water(), 1);
  service.shut_down();
  EXPECT_EQ(report("all")["ended_by"], "all_views");
  EXPECT_EQ(report("end")["ended_by"], "end_message");
  EXPECT_EQ(report("next")["ended_by"], "next_scan");
  EXPECT_EQ(report("idle")["ended_by"], "idle_timeout");
  EXPECT_EQ(report("stop")["ended_by"], "shutdown");
  EXPECT_EQ(report("stop")["status"], "degraded");
  EXPECT_EQ(report("stop")["missing_views"], std::vector{0});
}

TEST_F(LifeCycle, DisorderAndRepeatsOfAnyMessageChangeNothing) {
  std::mt19937 random(7);
  for (int trial = 0; trial < 10; ++trial) {
    const std::string scan = std::to_string(trial);
    std::vector<int> order(kViews + 30);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random);
    for (const int step : order) {
      if (monitor.state().live && random() % 20 == 0) start(scan);
      views(scan, water(), step % kViews, step % kViews + 1);
    }
    end(scan);
    end(scan);
    expect_scan(scan, water());
  }
  EXPECT_EQ(ids().size(), 10);
}

TEST_F(LifeCycle, ANameUsedAgainOverwritesNothing) {
  start("a");
  views("a", water());
  views("a", denser());
  start("a");
  views("a", denser());
  ASSERT_THAT(ids(), ElementsAre("a", "a~2", "a~3"));
  expect_scan("a", water());
  expect_scan("a~2", denser());
  expect_scan("a~3", denser());
  EXPECT_EQ(report("a~2")["revision"], 1);
}

TEST_F(LifeCycle, LateFramesMakeARevision) {
  views("a", water(), 2);
  end("a");
  views("a", water(), 0, 2);
  end("a");
  EXPECT_EQ(report("a")["status"], "degraded");
  expect_scan("a~2", water());
  EXPECT_EQ(report("a~2")["revision"], 2);
  EXPECT_EQ(report("a~2")["revises"], "a");
}

TEST_F(LifeCycle, LateFramesAndRepeatsLeaveTheNextScanAlone) {
  views("a", water(), 1);
  start("b");
  views("b", denser(), 0, 30);
  views("a", water(), 0, 3);
  end("a");
  views("b", denser(), 30);
  ASSERT_THAT(ids(), ElementsAre("a", "a~2", "b"));
  expect_scan("b", denser());
  expect_scan("a~2", water());
  EXPECT_EQ(monitor.state().latest->report.id, "b");
}

TEST_F(LifeCycle, AnOlderScanIsRevisedOutOfSight) {
  views("a", water(), 3);
  views("b", denser());
  views("a", water(), 0, 1);
  service.tick();
  EXPECT_THAT(ids(), ElementsAre("a", "b"));
  service.tick(ScanService::Clock::now() + 11s);
  EXPECT_EQ(report("a~2")["missing_views"], nlohmann::json({1, 2}));
  views("a", water(), 1, 3);
  service.tick(ScanService::Clock::now() + 1h);
  expect_scan("a~3", water());
  EXPECT_EQ(monitor.state().latest->report.id, "b");
}

TEST_F(LifeCycle, ARetakeIsNotMixedIntoTheScanThatItBreaksOff) {
  start("a");
  views("a", water(), 2, 40);
  start("a");
  views("a", denser());
  EXPECT_EQ(report("a")["views_used"], 38);
  expect_scan("a~2", denser());
}

TEST_F(LifeCycle, ARetakeWithoutAStartIsKeptToo) {
  views("a", water(), 0, kViews - 1);
  views("a", denser());
  EXPECT_EQ(report("a")["views_used"], kViews - 1);
  expect_scan("a~2", denser());
}

TEST_F(LifeCycle, ARetakeDoesNotFillTheHolesOfTheScanBefore) {
  const auto lossy = [&](const std::string& scan, int first_hole, int last_hole) {
    views(scan, water(), 0, first_hole);
    views(scan, water(), last_hole + 1);
  };
  for (const auto& [scan, first_hole, last_hole, ends] :
       {std::tuple{"open", 0, 3, false}, {"ended", 0, 3, true}, {"later", 2, 2, false}}) {
    lossy(scan, first_hole, last_hole);
    if (ends) end(scan);
    views(scan, denser());
    EXPECT_EQ(report(scan)["missing_views"].size(), last_hole - first_hole + 1) << scan;
    expect_scan(scan + std::string("~2"), denser());
  }
  lossy("older", 0, 1);
  views("between", water());
  views("older", denser());
  expect_scan("older~2", denser());
  EXPECT_EQ(ids().size(), 9);
}

TEST_F(LifeCycle, AFaultyFrameIsListedAndAGoodOneTakesItsPlace) {
  const auto blank = [&](const std::string& scan) {
    service.receive(FrameMessage{.scan = scan, .index = 20, .frame = water().dark(0)});
  };
  for (const char* scan : {"in time", "late"}) {
    views(scan, water(), 0, 20);
    blank(scan);
    views(scan, water(), scan == std::string("late") ? 21 : 20);
  }
  expect_scan("in time", water());
  EXPECT_EQ(report("late")["status"], "degraded");
  EXPECT_EQ(report("late")["discarded_views"], R"([{"view": 20, "reason": "it is blank"}])"_json);
  blank("late");
  EXPECT_FALSE(monitor.state().live);
  views("late", water(), 20, 21);
  expect_scan("late~2", water());
}

TEST_F(LifeCycle, BadFramesAreCountedAndHarmNothing) {
  views("a", water(), 0, 30);
  views("a", denser(), 7, 8);
  views("a", water(), 30, 31);
  service.receive(FrameMessage{.scan = "a", .index = kViews, .frame = water().frame(0)});
  service.receive(FrameMessage{.scan = "b", .index = 40, .frame = to_frame(Image<float>(5, 5))});
  service.receive(FrameMessage{.scan = "a", .index = 40, .frame = to_frame(water().line_integrals(40))});
  for (const char* name : {"", "..", "../b", "b/c", ".b", "b\nc", "a~2"}) views(name, water(), 0, 1);
  views("a", water(), 31);
  ASSERT_THAT(ids(), ElementsAre("a"));
  expect_scan("a", water());
  EXPECT_EQ(report("a")["rejected_messages"], 11);
  EXPECT_THAT(report("a")["rejections"][0].get<std::string>(), HasSubstr("frame 7 of scan 'a'"));
}

TEST_F(LifeCycle, AScanOfNothingUsableSaysWhy) {
  start("a");
  service.receive(FrameMessage{.scan = "a", .frame = to_frame(Image<float>(5, 5))});
  end("a");
  EXPECT_EQ(report("a")["status"], "failed");
  EXPECT_THAT(report("a")["failure"].get<std::string>(), HasSubstr("5 columns"));
}

TEST_F(LifeCycle, AnAbortEndsOnlyItsOwnScan) {
  views("a", water(), 0, 50);
  service.request_abort(monitor.state().live->number);
  service.tick();
  views("a", water(), 50);
  views("b", water(), 0, 30);
  service.tick();
  views("b", water(), 30);
  ASSERT_THAT(ids(), ElementsAre("a", "b"));
  EXPECT_EQ(report("a")["ended_by"], "abort");
  EXPECT_EQ(report("a")["views_used"], 50);
  expect_scan("b", water());
}

TEST(Patient, AFaultyFieldCostsOnlyItselfAndNoPositionIsGuessed) {
  conestream::Setup setup = water().setup();
  setup.patient_position = PatientPosition::ffs;
  ServiceBench bench({setup});
  bench.service.receive(StartMessage{
      .scan = "a", .patient_position = "prone", .record = {.patient_id = "17", .patient_birth_date = "May"}});
  bench.views("a", water());
  bench.views("b", water());
  EXPECT_EQ(bench.report("a")["patient_position"], nullptr);
  EXPECT_EQ(bench.report("a")["patient"], nlohmann::json({{"patient_id", "17"}}));
  EXPECT_EQ(bench.report("a")["warnings"].size(), 2);
  EXPECT_EQ(bench.report("b")["patient_position"], "FFS");
  EXPECT_THAT(bench.report("b")["patient"], IsEmpty());
  EXPECT_LT(bench.volume("b").grid.step[0].x, 0);
}

TEST(StreamedFlats, StayInForceAndMayComeLate) {
  ServiceBench bench({tiny_setup()});
  bench.start("calibration");
  bench.calibration("calibration", water());
  bench.end("calibration");
  bench.views("early", water());
  bench.views("again", water());
  ASSERT_THAT(bench.ids(), ElementsAre("again", "early"));
  EXPECT_LT(largest_difference(bench.volume("again"), bench.volume("early")), kRounding);

  ServiceBench late({tiny_setup()});
  late.views("a", water(), 0, 20);
  late.service.receive(FrameMessage{"a", FrameKind::flat, 0, water().flat(0)});
  late.views("a", water(), 20, 40);
  late.calibration("a", water());
  late.views("a", water(), 40);
  EXPECT_LT(largest_difference(late.volume("a"), bench.volume("early")), kRounding);
}

TEST(StreamedFlats, SetTheUnitOfDose) {
  const Simulator flickering(tiny_setup(), water().phantom(), {.photons = 0, .read_noise = 0, .flicker = 0.1});
  const Simulator steady(tiny_setup(), water().phantom(), {.photons = 0, .read_noise = 0});
  ServiceBench bench({tiny_setup()});
  bench.service.receive(FrameMessage{"a", FrameKind::dark, 0, flickering.dark(0)});
  bench.service.receive(FrameMessage{"a", FrameKind::flat, 0, flickering.flat(0), {}, 80});
  for (int view = 0; view < kViews; ++view) {
    bench.service.receive(
        FrameMessage{.scan = "a", .index = view, .frame = flickering.frame(view), .dose = 80 * flickering.dose(view)});
  }
  EXPECT_LT(largest_difference(bench.volume("a"), undisturbed(steady)), kRounding);
}

TEST(StreamedFlats, WithoutOneTheFramesAreSaved) {
  ServiceBench bench({tiny_setup()});
  bench.views("a", water());
  bench.end("a");
  EXPECT_EQ(bench.report("a")["status"], "failed");
  EXPECT_THAT(bench.report("a")["failure"].get<std::string>(), HasSubstr("no flat"));
  const JournalledScan saved = read_journalled_scan(bench.archive.root() / "a/frames.journal", water().setup());
  ASSERT_EQ(saved.frames.size(), kViews);
  EXPECT_EQ(to_image(saved.frames[11].frame).pixels, to_image(water().frame(11)).pixels);
}

class TwoProtocols : public ::testing::Test {
 protected:
  const Simulator back = tiny_scanner(kWaterPerMm, tiny_setup("back", -360.0 / kViews));
  ServiceBench bench{{water().setup(), back.setup()}};
};

TEST_F(TwoProtocols, TheStartPicksOneEvenIfItIsLate) {
  bench.start("default");
  bench.views("default", water());
  bench.start("named", "back");
  bench.views("named", back);
  bench.views("late", back, 0, 9);
  bench.start("late", "back");
  bench.views("late", back, 9);
  EXPECT_EQ(bench.report("default")["protocol"], "tiny");
  EXPECT_EQ(bench.report("late")["protocol"], "back");
  EXPECT_LT(largest_difference(bench.volume("named"), undisturbed(back)), kRounding);
  EXPECT_LT(largest_difference(bench.volume("late"), undisturbed(back)), kRounding);
}

TEST_F(TwoProtocols, AGuessNeverMakesAVolume) {
  bench.views("unannounced", back);
  bench.start("misspelt", "bakc");
  bench.views("misspelt", back);
  bench.end("misspelt");
  for (const char* id : {"unannounced", "misspelt"}) {
    EXPECT_EQ(bench.report(id)["status"], "failed");
    EXPECT_EQ(bench.report(id)["files"], nlohmann::json({"frames.journal"}));
  }
  EXPECT_THAT(bench.report("misspelt")["failure"].get<std::string>(), HasSubstr("tiny, back"));
}

TEST(Protocols, NeedNamesOfTheirOwn) {
  EXPECT_THAT([] { Protocols({tiny_setup(), tiny_setup()}, BackendKind::cpu); }, is_refused_with("'tiny'"));
}

}  // namespace
}  // namespace conestream::test
