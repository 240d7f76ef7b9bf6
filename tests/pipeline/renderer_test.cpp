#include "pipeline/finished/renderer.hpp"

#include <algorithm>
#include <cmath>

#include "pipeline/finished/region_grower.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/refusal.hpp"
#include "tests/support/voxel_patterns.hpp"

namespace conestream {
namespace {

using test::is_refused_with;
using test::volume_of;

/// Left-handed, with its axes swapped, uneven and far from the origin. It spans 60 x 80 x 50 mm.
const Grid kGrid{{80, 75, 40}, {200, -100, 30}, {Vec3{0, 1, 0}, {0.8, 0, 0}, {0, 0, 1.25}}};
const double kDiagonalMm = norm({60, 80, 50});

class Rendering : public test::OnBothBackends {
 protected:
  Volume ball(Vec3 offset_mm, double radius_mm) {
    const Vec3 center = kGrid.center() + offset_mm;
    const auto inside = [&](int i, int j, int k) { return norm(kGrid.position(i, j, k) - center) < radius_mm; };
    return placed_for(GetParam(), volume_of<float>(kGrid, inside));
  }

  Region region_at(const Volume& volume, Vec3 offset_mm) {
    return RegionGrower().grow(volume, {.seeds_mm = {kGrid.center() + offset_mm}, .tolerance = 0});
  }

  Renderer renderer;
};
RUN_ON_BOTH_BACKENDS(Rendering);

/// The centre of the pixels above `level`, in mm to the right of and above the middle, and their area as z.
template <class T>
Vec3 spot(const Image<T>& image, const Camera& camera, double level) {
  const double pixel_mm = kDiagonalMm / camera.zoom / std::min(camera.columns, camera.rows);
  Vec3 sum;
  for (int row = 0; row < image.rows; ++row) {
    for (int column = 0; column < image.columns; ++column) {
      const Vec3 place{column - (image.columns - 1) / 2.0, (image.rows - 1) / 2.0 - row, 1};
      if (image.at(column, row) > level) sum = sum + place;
    }
  }
  return {pixel_mm * sum.x / sum.z, pixel_mm * sum.y / sum.z, pixel_mm * pixel_mm * sum.z};
}

TEST_P(Rendering, SlicesHoldScaledVoxelsAndTheMask) {
  const auto code = [](int i, int j, int k) { return i + 100 * j + 10000 * k; };
  const Volume volume = placed_for(GetParam(), volume_of<float>(kGrid, code));
  const Box box{{3, 5, 7}, {70, 30, 25}};
  const Mask mask = RegionGrower().grow(volume, {.seeds = {box.first}, .tolerance = 1e9, .box = box}).mask;
  for (int axis = 0; axis < 3; ++axis) {
    const Image<float> values = renderer.slice({volume, 2, -1000}, axis, 9);
    const Image<std::uint8_t> marks = renderer.slice(mask, axis, 9);
    Box plane = Box::around(kGrid);
    plane.first[axis] = plane.last[axis] = 9;
    ASSERT_EQ(values.columns, axis == 0 ? 75 : 80);
    std::vector<float> expected_values;
    std::vector<std::uint8_t> expected_marks;
    test::for_each_voxel(plane, [&](int i, int j, int k) {
      expected_values.push_back(2 * code(i, j, k) - 1000);
      expected_marks.push_back(box.contains({i, j, k}));
    });
    EXPECT_EQ(values.pixels, expected_values);
    EXPECT_EQ(marks.pixels, expected_marks);
  }
}

TEST_P(Rendering, ShowsABeadOnItsOwnSideFromEveryDirection) {
  const Vec3 bead{15, -22, 9};
  const Volume volume = ball(bead, 8);
  const Region region = region_at(volume, bead);
  const auto expect_at = [&](const Camera& camera, double right, double up) {
    SCOPED_TRACE(testing::Message() << camera.azimuth_deg << ", " << camera.elevation_deg);
    for (const Vec3 seen : {spot(renderer.maximum_intensity({volume}, camera), camera, 0.5),
                            spot(renderer.shaded(region, camera), camera, 0)}) {
      EXPECT_NEAR(seen.x, right, 0.4);
      EXPECT_NEAR(seen.y, up, 0.4);
      EXPECT_NEAR(std::sqrt(seen.z / std::numbers::pi), 8, 0.4);
    }
  };
  expect_at({0, 0, 1, 160, 130}, 15, 9);  // From the front, the patient's left is on the right.
  expect_at({90, 0, 1, 130, 160}, -22, 9);
  expect_at({180, 0, 1.5, 131, 131}, -15, 9);
  expect_at({0, 90, 1, 150, 150}, 15, -22);
  for (int turn = 1; turn < 8; ++turn) {
    const Camera camera{47.0 * turn, 23.0 * turn - 90, 1.2, 150, 140};
    expect_at(camera, dot(bead, camera.right()), dot(bead, camera.up()));
  }
}

TEST_P(Rendering, MaximumIntensityScalesValuesAndPassesOverNan) {
  const auto layers = [](int i, int, int) { return i == 79 ? 3.0F : i == 20 ? NAN : 1.0F; };
  const ScaledVolume source{placed_for(GetParam(), volume_of<float>(kGrid, layers)), 10, -100};
  const Image<float> image = renderer.maximum_intensity(source, {5, 5, 1, 33, 33});
  EXPECT_FLOAT_EQ(image.at(16, 16), -70);
  EXPECT_TRUE(std::isnan(image.at(0, 0)));
}

TEST_P(Rendering, ABallIsBrightestInItsMiddleAndDarkensEvenly) {
  const Image<std::uint8_t> image = renderer.shaded(region_at(ball({}, 22), {}), {30, 20, 1, 113, 113});
  EXPECT_GT(image.at(56, 56), 225);
  EXPECT_EQ(image.at(56, 30), 0);
  // At 16 of its 22 mm, the surface's cosine is 0.69.
  for (const int side : {image.at(40, 56), image.at(72, 56), image.at(56, 40), image.at(56, 72)}) {
    EXPECT_NEAR(side, 170, 20);
  }
}

TEST_P(Rendering, NamesWhatIsWrongWithARequest) {
  const ScaledVolume source{ball({}, 5)};
  EXPECT_THAT([&] { renderer.slice(source, 3, 0); }, is_refused_with("axis"));
  EXPECT_THAT([&] { renderer.slice(source, 2, 40); }, is_refused_with("slice 40", "0 to 39"));
  EXPECT_THAT([&] { renderer.maximum_intensity(source, {.zoom = 0}); }, is_refused_with("zoom"));
  EXPECT_THAT([&] { renderer.maximum_intensity(source, {.azimuth_deg = NAN}); }, is_refused_with("azimuth"));
  EXPECT_THAT([&] { renderer.maximum_intensity(source, {.columns = 5000}); }, is_refused_with("5000x512"));
}

}  // namespace
}  // namespace conestream
