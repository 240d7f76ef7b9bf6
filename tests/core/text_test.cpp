#include "core/support/text.hpp"

#include <gtest/gtest.h>

namespace conestream {
namespace {

// Messages go into JSON and to Python, which both refuse half a character.
TEST(Text, IsCutShortBetweenCharacters) {
  const std::string letters(59, 'a');
  EXPECT_EQ(in_quotes(letters + "\u00fc"), "'" + letters + "...'");
  EXPECT_EQ(in_quotes("\u00fc"), "'\u00fc'");
}

}  // namespace
}  // namespace conestream
