#include <gtest/gtest.h>

#include "io/files/file.hpp"
#include "tests/fuzz/targets.hpp"

namespace conestream::fuzz {
namespace {

/// The seeds, and whatever a fuzzer has found. A target aborts or throws if a decoder misbehaves.
void replay(const char* folder, void (*target)(std::string_view)) {
  const std::filesystem::path corpus = std::filesystem::path(FUZZ_CORPUS) / folder;
  ASSERT_FALSE(std::filesystem::is_empty(corpus));
  for (const auto& entry : std::filesystem::directory_iterator(corpus)) {
    EXPECT_NO_THROW(target(read_small_file(entry.path()))) << entry.path();
  }
}

TEST(FuzzCorpus, Wire) { replay("wire", wire); }
TEST(FuzzCorpus, Dialects) { replay("dialects", dialects); }
TEST(FuzzCorpus, Journal) { replay("journal", journal); }
TEST(FuzzCorpus, Tables) { replay("tables", tables); }
TEST(FuzzCorpus, Replies) { replay("replies", replies); }

}  // namespace
}  // namespace conestream::fuzz
