#include "transport/dialects/blank_pixels.hpp"

#include "core/setup/detector.hpp"
#include "tests/support/refusal.hpp"

namespace conestream {
namespace {

using test::is_refused_with;

constexpr int kSide = 200;
constexpr std::uint16_t kReading = 500, kNoData = 0xFFFF;

BlankPixels blanks_with_flat(const Image<float>& flat) {
  const Detector detector{.columns = kSide, .rows = kSide, .flat_field = {.flat = flat}};
  return {std::make_shared<PixelTables>(detector, WaterCurve{}), {}, INFINITY};
}

Frame with_blank_square(int side) {
  Image<std::uint16_t> image(kSide, kSide, kReading);
  for (int row = 0; row < side; ++row) std::fill_n(&image.at(50, 50 + row), side, kNoData);
  return to_frame(std::move(image));
}

TEST(BlankPixels, FillsASpeckButNoPatch) {
  BlankPixels blanks = blanks_with_flat({kSide, kSide, 1000});
  EXPECT_THAT(to_image(blanks.filled(with_blank_square(4))).pixels, ::testing::Each(kReading));
  EXPECT_THAT([&] { blanks.filled(with_blank_square(5)); }, is_refused_with("25 pixels", "patch"));
  EXPECT_THAT(to_image(blanks.filled(with_blank_square(1))).pixels, ::testing::Each(kReading));
}

TEST(BlankPixels, RefusesAPixelWhoseFlatIsBeyondTheFramesType) {
  Image<float> flat(kSide, kSide, 1000);
  flat.at(50, 50) = 4e9F;
  EXPECT_THAT([&] { blanks_with_flat(flat).filled(with_blank_square(1)); }, is_refused_with("column 50, row 50"));
}

}  // namespace
}  // namespace conestream
