#include <gmock/gmock.h>

#include "journal/journalled_scan.hpp"
#include "tests/support/refusal.hpp"
#include "tests/support/service_bench.hpp"

namespace conestream::test {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;
using namespace std::chrono_literals;

class Recovery : public ::testing::Test {
 protected:
  Recovery() { restart(); }

  /// `meanwhile` runs while no service does.
  void restart(
      const std::vector<conestream::Setup>& setups = {water().setup()},
      const std::function<void()>& meanwhile = [] {}) {
    bench.reset();
    meanwhile();
    bench.emplace(setups, settings);
  }

  /// As if the service had been killed just before it.
  void undo_report(const std::string& id) const { fs::rename(root / id / kReportFile, root / id / kUnreportedMark); }

  void expect_scan(const std::string& id, const Volume& expected = undisturbed(water())) {
    EXPECT_EQ(bench->report(id)["status"], "complete") << id;
    EXPECT_LT(largest_difference(bench->volume(id), expected), kRounding) << id;
    EXPECT_THAT(read_journal(root / id / ScanJournal::kFile).frames, SizeIs(kViews)) << id;
  }

  BenchSettings settings;
  fs::path root = settings.folder->path;
  std::optional<ServiceBench> bench;
};

TEST_F(Recovery, ResumesTheOpenScanWithoutItsTornRecord) {
  bench->views("a", water(), 0, 40);
  bench->wait_for_journal("a");
  restart({water().setup()}, [&] { fs::resize_file(open_journal(root), fs::file_size(open_journal(root)) - 100); });
  EXPECT_THAT(bench->monitor.holding("a").value().journalled, SizeIs(39));
  EXPECT_EQ(bench->monitor.state().live.value().views_received, 39);
  bench->views("a", water(), 30);
  expect_scan("a");
  EXPECT_THAT(bench->report("a")["recovery"][0].get<std::string>(), HasSubstr("39 views and without 1 damaged"));
  EXPECT_EQ(bench->report("a")["repeated_messages"], 9);
}

TEST_F(Recovery, FinishesTheOpenScanIfNothingMoreComes) {
  bench->views("a", water(), 0, 50);
  bench->wait_for_journal("a");
  restart();
  bench->service.tick(ScanService::Clock::now() + 11s);
  EXPECT_EQ(bench->report("a")["status"], "degraded");
  EXPECT_EQ(bench->report("a")["views_used"], 50);
}

TEST_F(Recovery, FinishesAScanThatWasBeingWritten) {
  bench->views("a", water(), 1);
  bench->end("a");
  restart({water().setup()}, [&] { undo_report("a"); });
  EXPECT_THAT(bench->ids(), ElementsAre("a"));
  EXPECT_EQ(bench->report("a")["ended_by"], "end_message");
  EXPECT_LT(largest_difference(bench->volume("a"), read_volume(root / "a/interrupted-1" / kVolumeFile)), kRounding);
}

TEST_F(Recovery, DoesNotRedoAScanWhoseReportWasTakenAway) {
  bench->views("a", water());
  restart({water().setup()}, [&] { fs::remove(root / "a" / kReportFile); });
  EXPECT_FALSE(bench->monitor.state().latest);
  EXPECT_TRUE(fs::exists(root / "a" / kVolumeFile));
}

TEST_F(Recovery, KeepsAStartAndFlatsThatCameBeforeAnyProjection) {
  restart({tiny_setup()});
  EXPECT_THAT(bench->monitor.readiness().obstacles, ElementsAre(HasSubstr("no flat")));
  bench->calibration("reference", water());
  bench->views("reference", water());
  bench->service.receive(StartMessage{.scan = "a", .record = {.patient_id = "17"}});
  bench->wait_for_open_journal([](const Journal& journal) { return journal.note.start.has_value(); });
  restart({tiny_setup()});
  EXPECT_TRUE(bench->monitor.readiness().ready());
  bench->views("a", water());
  expect_scan("a", bench->volume("reference"));
  EXPECT_EQ(bench->report("a")["patient"]["patient_id"], "17");

  conestream::Setup other_panel = tiny_setup();
  other_panel.detector.pixel_mm = {2.9, 2.9};
  restart({other_panel});
  EXPECT_FALSE(bench->monitor.readiness().ready());
}

TEST_F(Recovery, KeepsFlatsThatCameLate) {
  restart({tiny_setup()});
  bench->service.receive(FrameMessage{"a", FrameKind::flat, 0, water().flat(0)});
  bench->views("a", water(), 0, 20);
  bench->calibration("a", water());
  bench->views("a", water(), 20, 30);
  bench->wait_for_journal("a");
  restart({tiny_setup()});
  bench->views("a", water(), 30);
  bench->views("b", water());
  expect_scan("a", bench->volume("b"));
}

TEST_F(Recovery, AScanKeepsItsSettingsWhenTheConfigurationChanges) {
  bench->views("a", water(), 0, 30);
  bench->wait_for_journal("a");
  conestream::Setup changed = water().setup();
  changed.filter.window = Window::ram_lak;
  restart({changed});
  bench->views("a", water(), 30);
  bench->views("b", water());
  expect_scan("a");
  EXPECT_EQ(bench->report("a")["settings"]["filter"]["window"], "hann");
  EXPECT_EQ(bench->report("b")["settings"]["filter"]["window"], "ram-lak");
}

TEST_F(Recovery, AnUnknownProtocolCanBeLoadedAfterwards) {
  bench->start("a", "back");
  const Simulator back = tiny_scanner(kWaterPerMm, tiny_setup("back", -360.0 / kViews));
  bench->views("a", back);
  bench->wait_for_journal("a");
  restart({water().setup(), back.setup()});
  expect_scan("a", undisturbed(back));
}

TEST_F(Recovery, AFinishedScanStillKnowsRepeatsAndTakesLateFrames) {
  bench->views("a", water(), 0, 40);
  bench->end("a");
  restart();
  EXPECT_EQ(bench->monitor.holding("a").value().id, "a");
  EXPECT_THAT(bench->monitor.holding("a").value().journalled, SizeIs(40));
  bench->views("a", water(), 0, 50);
  bench->wait_for_journal("a");
  restart();
  bench->views("a", water(), 50);
  EXPECT_THAT(bench->ids(), ElementsAre("a", "a~2"));
  expect_scan("a~2");
  EXPECT_EQ(bench->report("a~2")["revises"], "a");
}

TEST_F(Recovery, FramesThatWentToARetakeStayThere) {
  bench->views("a", water(), 3, 50);
  bench->start("a");
  bench->views("a", denser(), 0, 20);
  bench->wait_for_journal("a");
  restart({water().setup()}, [&] { undo_report("a"); });
  bench->views("a", denser(), 20);
  EXPECT_EQ(bench->report("a")["views_used"], 47);
  expect_scan("a~2", undisturbed(denser()));
}

TEST_F(Recovery, LeavesAJournalThatItCannotReadAndGoesOn) {
  bench->views("a", water(), 0, 10);
  bench->wait_for_journal("a");
  restart({water().setup()}, [&] { std::fstream(open_journal(root)) << "rubbish"; });
  bench->views("b", water());
  expect_scan("b");
  EXPECT_TRUE(fs::exists(open_journal(root)));
}

TEST_F(Recovery, OneFolderHasOneService) {
  EXPECT_THAT([&] { ServiceBench({water().setup()}, settings); }, is_refused_with("another service"));
}

TEST_F(Recovery, AJournalThatCouldNotBeMadeIsReportedAtOnceAndWrittenLater) {
  fs::remove(root);
  std::ofstream(root) << "in the way";
  bench->views("a", water(), 0, 30);
  bench->service.tick();
  EXPECT_THAT(bench->monitor.state().alerts, ElementsAre(HasSubstr("not reaching"), HasSubstr("cannot write")));
  EXPECT_THAT(bench->monitor.holding("a").value().journalled, IsEmpty());
  fs::remove(root);
  fs::create_directory(root);
  bench->service.tick();
  bench->wait_for_journal("a");
  bench->views("a", water(), 30);
  expect_scan("a");
  bench->service.tick();
  EXPECT_THAT(bench->monitor.state().alerts, IsEmpty());
}

TEST_F(Recovery, TooLittleSpaceIsKnownBeforeAScan) {
  conestream::Setup vast = water().setup();
  vast.detector.columns = vast.detector.rows = 16'000;
  vast.geometry.poses.resize(100'000);
  EXPECT_THAT(bench->archive.why_no_room_for(vast), HasSubstr("too little disk space"));
  EXPECT_TRUE(bench->monitor.readiness().ready());
  bench->views("a", water(), 0, 1);
  EXPECT_THAT(bench->monitor.readiness().obstacles, ElementsAre("scan 'a' is open"));
}

}  // namespace
}  // namespace conestream::test
