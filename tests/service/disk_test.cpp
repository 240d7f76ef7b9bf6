// A scan outlasts a disk that does not take it, and no sender can make the service fill the disk.
#include <gmock/gmock.h>

#include "service/archive/scan_library.hpp"
#include "tests/support/service_bench.hpp"

namespace conestream::test {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;
using namespace std::chrono_literals;

void block_folder(const fs::path& folder) {
  fs::remove_all(folder);
  std::ofstream(folder) << "in the way";
}

void wait_until_written(const ScanMonitor& monitor) {
  for (ServiceState state = monitor.state(); !state.unwritten.empty();)
    state = monitor.wait_for_change(state.sequence, 1s);
}

std::uintmax_t journal_bytes(const ServiceBench& bench) {
  std::uintmax_t bytes = 0;
  for (const std::string& id : bench.ids()) bytes += fs::file_size(bench.archive.root() / id / ScanJournal::kFile);
  return bytes;
}

TEST(BrokenDisk, ScansStayInSightAndAreWrittenOnceItIsBack) {
  ServiceBench bench({water().setup()});
  block_folder(bench.archive.root());
  bench.views("a", water());
  bench.views("a", denser());
  bench.wait_for_files();
  EXPECT_THAT(bench.monitor.state().write_error(), HasSubstr("scan 'a' is only in memory"));
  ScanLibrary library(bench.archive.root(), BackendKind::cpu, bench.monitor);
  const nlohmann::ordered_json listed = library.reports(10);
  ASSERT_EQ(listed.size(), 2);
  EXPECT_EQ(listed[0]["id"], "a~2");
  EXPECT_THAT(listed[1]["write_errors"][0].get<std::string>(), HasSubstr("cannot make"));
  EXPECT_LT(largest_difference(library.volume({"a"}), undisturbed(water())), kRounding);

  fs::remove(bench.archive.root());
  wait_until_written(bench.monitor);
  EXPECT_THAT(bench.monitor.state().write_error(), IsEmpty());
  for (const auto& [id, scanner] : {std::pair{"a", &water()}, {"a~2", &denser()}}) {
    EXPECT_EQ(bench.report(id)["status"], "complete");
    EXPECT_THAT(bench.report(id)["write_errors"], IsEmpty());
    EXPECT_LT(largest_difference(bench.volume(id), undisturbed(*scanner)), kRounding);
    EXPECT_THAT(read_journal(bench.archive.root() / id / ScanJournal::kFile).frames, SizeIs(kViews));
  }
}

TEST(BrokenDisk, StoppingNamesTheScansThatAreLost) {
  ServiceBench bench({water().setup()});
  block_folder(bench.archive.root());
  bench.views("a", water());
  EXPECT_THAT(bench.archive.close(), ElementsAre("a"));
}

TEST(BrokenDisk, ARestartReportsAScanOfWhichNothingWasWritten) {
  const BenchSettings settings;
  const fs::path folder = settings.folder->path / "a";
  fs::create_directory(folder);
  for (const char* name : {kUnreportedMark, ScanJournal::kUnfinishedFile}) std::ofstream(folder / name).flush();
  const ServiceBench bench({water().setup()}, settings);
  EXPECT_EQ(bench.report("a")["status"], "failed");
  EXPECT_THAT(bench.report("a")["failure"].get<std::string>(), HasSubstr("it is lost"));
}

TEST(DiskUse, AScannerThatPausesBetweenFramesIsGivenLonger) {
  conestream::Setup impatient = water().setup();
  impatient.idle_timeout_s = 0.001;
  ServiceBench bench({impatient});
  for (int view = 0; view < kViews; ++view) {
    bench.views("a", water(), view, view + 1);
    std::this_thread::sleep_for(10ms);
    bench.service.tick();
  }
  EXPECT_LE(bench.ids().size(), 10);
  EXPECT_EQ(bench.report(bench.monitor.holding("a").value().id)["status"], "complete");
}

TEST(DiskUse, AnEndMessageAfterEveryFrameMakesFewRevisions) {
  ServiceBench bench({water().setup()});
  for (int view = 0; view < kViews; ++view) {
    bench.views("a", water(), view, view + 1);
    bench.end("a");
  }
  EXPECT_EQ(bench.report("a~4")["status"], "complete");
  EXPECT_LT(journal_bytes(bench), 3 * kViews * water().frame(0).bytes());
}

}  // namespace
}  // namespace conestream::test
