#include <gmock/gmock.h>
#include <sys/resource.h>

#include <csignal>

#include "journal/journalled_scan.hpp"
#include "journal/writer.hpp"
#include "tests/support/refusal.hpp"
#include "tests/support/service_bench.hpp"

namespace conestream::test {
namespace {

using journal::Bytes;
using journal::Record;
using journal::record_of;
using ::testing::ElementsAre;

FrameMessage view_of(const Simulator& scanner, int view) { return {.index = view, .frame = scanner.frame(view)}; }

/// `ends` gets the file's length after each record.
std::string file_of(const std::vector<Record>& records, std::vector<std::size_t>* ends = nullptr) {
  std::string file = journal::file_head();
  for (const Record& record : records) {
    const std::size_t end = file.size() + record.size();
    file += record.head(file.size()) + std::string(record.data.view());
    if (ends) ends->push_back(file.size());
    file.resize(end);
  }
  return file;
}

Journal parsed(std::string file) { return journal::parse(journal::split_records(Bytes::owning(std::move(file)))); }

std::vector<int> views_in(const Journal& journal) {
  std::vector<int> views;
  views.reserve(journal.frames.size());
  for (const FrameMessage& message : journal.frames) views.push_back(message.index);
  return views;
}

std::vector<Record> four_views() {
  std::vector<Record> records;
  records.reserve(4);
  for (int view = 0; view < 4; ++view) records.push_back(record_of(view_of(water(), view)));
  return records;
}

TEST(JournalFormat, KeepsTheNote) {
  const ScanNote note{"knee", StartMessage{"knee", "left", {}, "hfs", {.patient_name = "Müller^Jo"}}, 2, "knee"};
  EXPECT_EQ(parsed(file_of({record_of(note)})).note, note);
}

TEST(JournalFormat, ATornRecordCostsOnlyItself) {
  std::vector<std::size_t> ends;
  const std::string file = file_of(four_views(), &ends);
  for (std::size_t length = journal::kAlignment; length <= file.size(); length += 7) {
    const auto whole = std::ranges::count_if(ends, [&](std::size_t end) { return end <= length; });
    ASSERT_EQ(parsed(file.substr(0, length)).frames.size(), whole) << length;
  }
}

TEST(JournalFormat, ADamagedByteCostsOnlyItsRecord) {
  std::vector<std::size_t> ends;
  const std::vector<Record> records = four_views();
  const std::string file = file_of(records, &ends);
  const std::size_t padding = ends[0] + 32 + records[1].text.size(), data = ends[1] - records[1].data.size;
  for (std::size_t at = ends[0]; at < ends[1]; at += at < data ? 1 : 61) {
    if (at >= padding && at < data) continue;
    std::string damaged = file;
    damaged[at] ^= 4;
    const Journal read = parsed(damaged);
    ASSERT_THAT(views_in(read), ElementsAre(0, 2, 3)) << at;
    ASSERT_EQ(read.damaged_records, 1);
  }
}

TEST(JournalFormat, LaterRecordsReplaceAndWithdraw) {
  std::vector<Record> records = four_views();
  records.push_back(record_of(view_of(denser(), 1)));
  records.push_back(journal::withdrawal_of({2}));
  records.push_back({R"({"record": "from a later release"})"});
  const Journal read = parsed(file_of(records));
  ASSERT_THAT(views_in(read), ElementsAre(0, 3, 1));
  EXPECT_EQ(fingerprint(read.frames.back()), fingerprint(view_of(denser(), 1)));
}

TEST(JournalFormat, SettingsChangeWholeOrNotAtAll) {
  std::vector records{record_of(tiny_setup("first")), record_of(water().setup().detector.flat_field),
                      record_of(ScanNote{"a"}), record_of(tiny_setup("second"))};
  EXPECT_EQ(parsed(file_of(records)).setup.value().protocol, "first");
  EXPECT_TRUE(parsed(file_of(records)).flat_field);
  records.push_back(record_of(ScanNote{"a"}));
  EXPECT_EQ(parsed(file_of(records)).setup.value().protocol, "second");
  EXPECT_FALSE(parsed(file_of(records)).flat_field);
}

TEST(JournalFormat, RefusesWhatItCannotTrust) {
  std::string newer = journal::file_head();
  newer[newer.find('1')] = '2';
  EXPECT_THAT([&] { parsed(newer); }, is_refused_with("format 2"));
  EXPECT_THAT([] { parsed("II*"); }, is_refused_with("not a journal"));
  Record frame = record_of(view_of(water(), 0));
  frame.data.size -= 2;
  conestream::Setup huge = tiny_setup();
  huge.volume.grid.size[0] = 1 << 20;
  for (const Record& record : {frame, record_of(huge), Record{"[1]"}, Record{std::string(9999, '[')}}) {
    EXPECT_THAT([&] { parsed(file_of({record})); }, is_refused_with("record 1 is malformed"));
  }
}

TEST(JournalWriter, GoesOnAfterATornRecord) {
  const TemporaryFolder folder;
  const auto path = folder.path / "j";
  const std::string file = file_of(four_views());
  std::ofstream(path, std::ios::binary) << file.substr(0, file.size() - 1000);
  journal::Writer writer(path, read_journal(path).end);
  const std::uint64_t length = writer.append(record_of(view_of(water(), 9)));
  ASSERT_TRUE(writer.flush());
  EXPECT_EQ(*writer.durable_length(), length);
  EXPECT_THAT(views_in(read_journal(path)), ElementsAre(0, 1, 2, 9));
}

TEST(JournalWriter, ReportsAFullDiskAndCatchesUpWhenThereIsRoom) {
  const TemporaryFolder folder;
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{8000, usual.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  journal::Writer writer(folder.path / "j");
  for (const Record& record : four_views()) writer.append(record);
  const bool flushed = writer.flush();
  const std::string fault = writer.fault();
  setrlimit(RLIMIT_FSIZE, &usual);
  EXPECT_FALSE(flushed);
  EXPECT_EQ(fault, "File too large");
  EXPECT_LT(*writer.durable_length(), 8000);

  ASSERT_TRUE(writer.flush() || writer.flush());  // A write that began under the limit may fail the first.
  EXPECT_THAT(views_in(read_journal(folder.path / "j")), ElementsAre(0, 1, 2, 3));
  EXPECT_EQ(read_journal(folder.path / "j").damaged_records, 0);
}

TEST(JournalledScan, TakesAnotherCalibrationOnlyIfItIsAnother) {
  const TemporaryFolder folder;
  conestream::Setup configured = tiny_setup();
  configured.detector.flat_field = {Image<float>(48, 32, 100), Image<float>(48, 32, 30'000)};
  const FlatField& streamed = water().setup().detector.flat_field;
  std::ofstream(folder.path / "j", std::ios::binary) << file_of(
      {record_of(configured), record_of(streamed), record_of(ScanNote{"a"}), record_of(view_of(water(), 0))});
  const auto flat_with = [&](std::optional<conestream::Setup> other) {
    return read_journalled_scan(folder.path / "j", std::move(other)).setup.detector.flat_field.flat.pixels;
  };
  EXPECT_EQ(flat_with({}), streamed.flat.pixels);
  EXPECT_EQ(flat_with(tiny_setup()), streamed.flat.pixels);
  EXPECT_EQ(flat_with(configured), streamed.flat.pixels);
  configured.detector.flat_field.flat = Image<float>(48, 32, 31'000);
  EXPECT_EQ(flat_with(configured), configured.detector.flat_field.flat.pixels);
}

}  // namespace
}  // namespace conestream::test
