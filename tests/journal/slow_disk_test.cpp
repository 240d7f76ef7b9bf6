#include <gmock/gmock.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

#include "journal/journal.hpp"
#include "journal/writer.hpp"
#include "tests/support/service_bench.hpp"

namespace {

std::atomic<bool> disk_hangs = false, disk_loses_next_flush = false;

}  // namespace

/// Takes the place of the C library's in this program.
extern "C" int fdatasync(int file) {  // NOLINT(readability-inconsistent-declaration-parameter-name)
  while (disk_hangs) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  if (!disk_loses_next_flush.exchange(false)) return static_cast<int>(syscall(SYS_fdatasync, file));
  if (ftruncate(file, 0) == 0) errno = EIO;
  return -1;
}

namespace conestream::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

TEST(SlowDisk, ALaggingOneHoldsTheSenderBackAndAHungOneIsLeftBehind) {
  ServiceBench bench({water().setup()});
  disk_hangs = true;
  bench.views("a", water(), 0, 1);
  std::this_thread::sleep_for(journal::Writer::kMostLag);
  const Stopwatch held_back;
  bench.views("a", water(), 1, 2);
  EXPECT_GE(held_back.milliseconds(), journal::Writer::kPatience.count());
  bench.service.tick();
  EXPECT_THAT(bench.monitor.state().alerts, ElementsAre(HasSubstr("does not answer")));

  bench.views("a", water(), 2);
  EXPECT_TRUE(bench.monitor.state().latest) << "the volume does not wait for the disk";
  EXPECT_THAT(bench.monitor.holding("a").value().journalled, IsEmpty());
  disk_hangs = false;
  EXPECT_THAT(bench.report("a")["write_errors"], IsEmpty());
  EXPECT_THAT(bench.monitor.holding("a").value().journalled, SizeIs(kViews));
}

TEST(SlowDisk, WhatAFailedFlushLostIsWrittenAgain) {
  ServiceBench bench({water().setup()});
  disk_loses_next_flush = true;
  bench.views("a", water(), 0, 30);
  bench.wait_for_journal("a");
  bench.views("a", water(), 30);
  EXPECT_THAT(bench.report("a")["write_errors"], IsEmpty());
  const Journal written = read_journal(bench.archive.root() / "a" / ScanJournal::kFile);
  EXPECT_THAT(written.frames, SizeIs(kViews));
  EXPECT_EQ(written.damaged_records, 0);
}

}  // namespace
}  // namespace conestream::test
