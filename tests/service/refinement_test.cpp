// What the service does around a refinement. A stand-in does the refining, one step at a time.
#include <gmock/gmock.h>
#include <sys/resource.h>

#include <csignal>

#include "pipeline/stream/measured_scan.hpp"
#include "service/archive/refinement_mark.hpp"
#include "tests/support/senders.hpp"
#include "transport/api/scan_results.hpp"

namespace conestream::test {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

template <class Condition>
void wait_until(const Condition& holds) {
  for (const Stopwatch waiting; !holds(); std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
    if (waiting.milliseconds() > 20'000) throw Error("timed out");
  }
}

/// Takes steps until it may finish. Its voxels are a sum over what it was given, so that any difference shows.
struct StandIn {
  std::atomic<bool> may_finish = true, fails = false;
  std::atomic<int> steps = 0, calls = 0;

  Refinement refine(const MeasuredScan& scan, const RefineProgress& progress) {
    ++calls;
    do {
      progress(0.5, "halfway");
      ++steps;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    } while (!may_finish);
    if (fails) throw Error("the passes do not converge");
    double sum = 0;
    for (const MeasuredFrame& each : scan.frames) sum += to_image(each.load()).at(24, 16) + each.kv.value_or(0);
    const Volume volume = Volume::zeros(scan.setup->volume.grid, PixelType::float32);
    std::ranges::fill(volume.voxels<float>(), static_cast<float>(sum * 1e-9));
    return {volume, volume,        volume,
            false,  scan.findings, {.passes = 2, .motion = {{0, {3, 4, 0}}, {1, {}, {0, 0, 2}}}}};
  }
};

class Refining : public ::testing::Test {
 protected:
  Refining() { start_service(); }

  void start_service(bool is_refining = true) {
    bench.reset();
    conestream::Setup setup = water().setup();
    setup.refine.enabled = is_refining;
    bench.emplace(std::vector{setup}, settings);
  }

  void scan(const std::string& name, const Simulator& scanner = water()) {
    bench->views(name, scanner);
    bench->wait_for_files();
  }

  fs::path folder(const std::string& id) const { return settings.folder->path / id; }

  Json refined_report(const std::string& id) {
    wait_until([&] { return !bench->monitor.awaits_refinement(id); });
    return bench->report(id + "/refined");
  }

  float refined_value(const std::string& id) {
    EXPECT_EQ(refined_report(id)["status"], "complete") << id;
    return bench->volume(id + "/refined").voxels<float>()[0];
  }

  Json shown(const std::string& id) const {
    const ScanLibrary library(settings.folder->path, BackendKind::cpu, bench->monitor);
    return results_of(library.report({id}), library, bench->monitor);
  }

  void wait_for_step(const std::string& id, const std::string& step) const {
    wait_until([&] { return shown(id)["refinement"]["step"] == step; });
  }

  StandIn refiner;
  BenchSettings settings{.refiner = [this](BackendKind) { return std::bind_front(&StandIn::refine, &refiner); }};
  std::optional<ServiceBench> bench;
};

TEST_F(Refining, TheRefinedResultFollowsTheQuickOne) {
  refiner.may_finish = false;
  scan("a");
  EXPECT_EQ(bench->report("a")["refinement_follows"], true);
  EXPECT_LT(largest_difference(bench->volume("a"), undisturbed(water())), kRounding);
  wait_for_step("a", "halfway");
  EXPECT_EQ(shown("a")["refinement"]["state"], "running");
  EXPECT_EQ(shown("a")["refinement"]["share"], 0.5);
  EXPECT_EQ(shown("a")["results"].size(), 1);
  EXPECT_FALSE(fs::exists(folder("a") / "refined"));

  refiner.may_finish = true;
  const Json report = refined_report("a");
  EXPECT_EQ(report["result"], "refined");
  EXPECT_EQ(report["facts"]["motion"], Json({{"largest_shift_mm", 5}, {"largest_turn_deg", 2}}));
  EXPECT_EQ(report["files"], Json({"volume.nii", "volume.png", "wide.nii", "motion.svg"}));
  EXPECT_EQ(report["implants"], Json::array());
  EXPECT_EQ(shown("a")["refinement"]["state"], "done");
  EXPECT_EQ(shown("a")["results"][1]["label"], "refined");
  EXPECT_FALSE(fs::exists(folder("a") / RefinementMark::kFile));
}

TEST_F(Refining, ItPausesWhileAnyScanIsOpenAndThenGoesOn) {
  refiner.may_finish = false;
  scan("a");
  wait_for_step("a", "halfway");
  const Sender one(*bench), rival(*bench);
  one.views("b", water(), 0, 30);
  rival.views("c", denser(), 0, 30);
  wait_for_step("a", "paused while a scan is open");
  const int steps = refiner.steps;
  one.views("b", water(), 30);
  bench->wait_for_files();
  std::this_thread::sleep_for(std::chrono::milliseconds(60));
  EXPECT_EQ(refiner.steps, steps);
  EXPECT_EQ(shown("b")["refinement"]["state"], "waiting");

  refiner.may_finish = true;
  rival.views("c", denser(), 30);
  EXPECT_EQ(refined_value("a"), refined_value("b"));
  EXPECT_LT(refined_value("c"), refined_value("a"));
  EXPECT_EQ(refiner.calls, 3);
  EXPECT_EQ(bench->monitor.state().refinement.of_latest->id(), "c");
}

TEST_F(Refining, OlderScansOfALongRunComeFromTheirJournals) {
  const Sender endless(*bench), other(*bench);
  endless.views("endless", water(), 0, 1);
  for (const char* name : {"a", "b", "c", "d"}) {
    for (int view = 0; view < kViews; ++view) {
      other.send(FrameMessage{.scan = name, .index = view, .frame = water().frame(view), .kv = 80 + view});
    }
  }
  EXPECT_EQ(bench->monitor.state().refinement.waiting(), 4);
  EXPECT_EQ(refiner.calls, 0);
  endless.views("endless", water(), 1);
  EXPECT_EQ(refined_value("a"), refined_value("d"));
  EXPECT_GT(refined_value("a"), refined_value("endless"));  // By its kV.
  EXPECT_EQ(refined_report("a")["from_journal"], true);
  EXPECT_EQ(refined_report("d")["from_journal"], false);
  EXPECT_LE(refined_report("d")["finished_at"], refined_report("a")["finished_at"]);
}

TEST_F(Refining, AFailureLeavesTheQuickVolumeAndSaysWhy) {
  refiner.fails = true;
  scan("a");
  const Json report = refined_report("a");
  EXPECT_EQ(report["status"], "failed");
  EXPECT_EQ(report["failure"], "the passes do not converge");
  EXPECT_FALSE(fs::exists(folder("a") / "refined/volume.nii"));
  EXPECT_EQ(shown("a")["refinement"]["reason"], "the passes do not converge");
  EXPECT_EQ(shown("a")["results"].size(), 1);
  EXPECT_EQ(bench->report("a")["status"], "complete");

  refiner.fails = false;
  start_service();
  scan("b");
  EXPECT_EQ(refined_report("b")["status"], "complete");
  EXPECT_EQ(refiner.calls, 2);
}

TEST_F(Refining, ARestartTakesUpWhatWasLeftAndNothingElse) {
  start_service(false);
  scan("plain");
  start_service();
  scan("done");
  const float expected = refined_value("done");
  refiner.may_finish = false;
  const Sender sender(*bench);
  sender.start("left", "007");
  sender.views("left", water());
  wait_for_step("left", "halfway");
  bench.reset();
  fs::create_directories(folder("left") / "refined/.conestream-half-written");

  refiner.may_finish = true;
  start_service(false);  // A scan keeps its own settings.
  EXPECT_EQ(refined_value("left"), expected);
  EXPECT_EQ(refined_report("left")["patient"]["patient_id"], "007");
  EXPECT_EQ(bench->volume("left/refined").grid.origin, bench->volume("left").grid.origin);
  EXPECT_FALSE(fs::exists(folder("left") / "refined/.conestream-half-written"));
  EXPECT_EQ(refiner.calls, 3);
  EXPECT_TRUE(shown("plain")["refinement"].is_null());
  EXPECT_EQ(shown("done")["refinement"]["state"], "done");
}

TEST_F(Refining, AScanThatKeepsKillingTheServiceIsGivenUp) {
  refiner.may_finish = false;
  scan("a");
  start_service();
  wait_for_step("a", "halfway");
  const RefinementMark mark(folder("a"));
  EXPECT_EQ(mark.fatal_attempts(), 1);
  bench.reset();
  EXPECT_EQ(mark.fatal_attempts(), 0);
  mark.set_fatal_attempts(3);
  start_service();
  EXPECT_THAT(refined_report("a")["failure"].get<std::string>(), HasSubstr("died 3 times"));
}

TEST_F(Refining, WithoutJournalsAStopIsReported) {
  settings.archive.journal = false;
  start_service();
  refiner.may_finish = false;
  scan("a");
  start_service();
  EXPECT_THAT(refined_report("a")["failure"].get<std::string>(), HasSubstr("keeps no journals"));
}

TEST_F(Refining, ARevisionIsRefinedInPlaceOfTheOneBefore) {
  refiner.may_finish = false;
  bench->views("a", water(), 1);
  bench->end("a");
  wait_for_step("a", "halfway");
  bench->views("a", water(), 0, 1);
  bench->end("a");
  refiner.may_finish = true;
  EXPECT_THAT(refined_report("a")["failure"].get<std::string>(), HasSubstr("'a~2'"));
  EXPECT_EQ(refined_report("a~2")["status"], "complete");
}

TEST_F(Refining, ItIsNeverWrittenIntoAnotherScansFolder) {
  refiner.may_finish = false;
  scan("a");
  wait_for_step("a", "halfway");
  fs::rename(folder("a"), folder(".taken"));
  scan("a", denser());
  EXPECT_THAT(bench->ids(), ElementsAre("a~2"));
  fs::create_directory(folder("a"));
  refiner.may_finish = true;
  wait_until([&] { return bench->monitor.state().refinement.awaited == 0; });
  EXPECT_TRUE(fs::is_empty(folder("a")));
  EXPECT_EQ(refined_report("a~2")["status"], "complete");
}

TEST_F(Refining, AResultThatTheDiskRefusesIsShownAndTriedAgain) {
  refiner.may_finish = false;
  scan("a");
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tiny{1000, usual.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tiny);
  refiner.may_finish = true;
  wait_until([&] { return !bench->monitor.state().write_error().empty(); });
  ScanLibrary library(settings.folder->path, BackendKind::cpu, bench->monitor);
  const Volume in_memory = library.volume({"a", true});
  setrlimit(RLIMIT_FSIZE, &usual);
  EXPECT_EQ(refined_value("a"), in_memory.voxels<float>()[0]);
  EXPECT_EQ(bench->monitor.state().write_error(), "");
}

}  // namespace
}  // namespace conestream::test
