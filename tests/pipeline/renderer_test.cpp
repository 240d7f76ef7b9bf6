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

/// Interpolation is exact for values that change evenly.
double ramp(Vec3 point) { return dot(point - kGrid.center(), {3, -5, 7}); }

const PicturePlane kTilted{.center = kGrid.center() + Vec3{4, -3, 2},
                           .right = Vec3{2, 1, 2} / 3,
                           .down = Vec3{1, 2, -2} / 3,
                           .pixel_mm = 0.7,
                           .columns = 21,
                           .rows = 16};

Vec3 place_of(const PicturePlane& plane, int column, int row) {
  const Vec3 pixels = (column - (plane.columns - 1) / 2.0) * plane.right + (row - (plane.rows - 1) / 2.0) * plane.down;
  return plane.center + plane.pixel_mm * pixels;
}

TEST_P(Rendering, AnObliqueSliceAndItsSlabsHoldTheValuesAtTheirPlaces) {
  const auto values = [](int i, int j, int k) { return ramp(kGrid.position(i, j, k)); };
  const ScaledVolume source{placed_for(GetParam(), volume_of<float>(kGrid, values)), 2, 10};
  PicturePlane plane = kTilted;
  const Image<float> thin = renderer.slice(source, plane);
  plane.thickness_mm = 10;
  const Image<float> mean = renderer.slice(source, plane);
  plane.slab = SlabMode::maximum;
  const Image<float> maximum = renderer.slice(source, plane);
  const double rise_per_mm = 2 * std::abs(ramp(kGrid.center() + cross(plane.right, plane.down)));
  for (int row = 0; row < plane.rows; ++row) {
    for (int column = 0; column < plane.columns; ++column) {
      const double expected = 2 * ramp(place_of(plane, column, row)) + 10;
      ASSERT_NEAR(thin.at(column, row), expected, 0.01);
      ASSERT_NEAR(mean.at(column, row), expected, 0.01);
      // The outermost samples are up to half a voxel within the slab's faces.
      ASSERT_NEAR((maximum.at(column, row) - expected) / rise_per_mm, 4.7, 0.3);
    }
  }
  plane.center = kGrid.center() + Vec3{0, 0, 50};
  EXPECT_TRUE(std::isnan(renderer.slice(source, plane).at(10, 8)));
}

TEST_P(Rendering, AnObliqueMaskLiesOverItsSlice) {
  const Volume volume = ball({4, -3, 2}, 4);
  const Mask mask = region_at(volume, {4, -3, 2}).mask;
  for (const Interpolation interpolation : {Interpolation::linear, Interpolation::nearest}) {
    PicturePlane plane = kTilted;
    plane.interpolation = interpolation;
    const Image<float> values = renderer.slice({volume, 255}, plane);
    EXPECT_THAT(renderer.slice(mask, plane).pixels, testing::Pointwise(testing::FloatNear(1), values.pixels));
    EXPECT_NEAR(values.at(10, 8), 255, 0.01);
    EXPECT_EQ(values.at(0, 0), 0);
  }
}

TEST_P(Rendering, MetalInBoneShowsThroughGlassOrACut) {
  const auto values = [](int i, int j, int k) {
    const Vec3 offset = kGrid.position(i, j, k) - kGrid.center();
    return norm(offset) < 5 ? 6000 : norm(offset) < 15 ? 800 : norm(offset - Vec3{23, 0, 0}) < 4 ? 6000 : 0;
  };
  const ScaledVolume source{placed_for(GetParam(), volume_of<float>(kGrid, values))};
  const auto is_metal = [](Rgb pixel) { return pixel.blue > pixel.red + 60; };
  const auto is_bone = [](Rgb pixel) { return pixel.red > 120 && pixel.red > pixel.blue; };
  Camera camera{10, 10, 1, 113, 113};
  const Image<Rgb> opaque = renderer.rendering(source, camera, {});
  EXPECT_TRUE(is_bone(opaque.at(56, 56)));
  EXPECT_TRUE(is_metal(opaque.at(79, 55)));
  EXPECT_EQ(opaque.at(56, 30), Rgb{});
  EXPECT_TRUE(is_metal(renderer.rendering(source, camera, {Scene::Preset::metal}).at(56, 56)));

  const Region shell = RegionGrower().grow(source.volume, {.seeds_mm = {kGrid.center() + Vec3{10}}, .tolerance = 1});
  const Rgb tinted = renderer.rendering(source, camera, {.regions = {{shell, {0, 255, 0}}}}).at(56, 56);
  EXPECT_GT(tinted.green, tinted.red + 120);

  camera.clip = {kGrid.center(), {0, -1, 0}};
  const Image<Rgb> cut = renderer.rendering(source, camera, {});
  EXPECT_TRUE(is_metal(cut.at(56, 56)) && is_bone(cut.at(46, 56)));
  camera.clip = {kGrid.center() + Vec3{17}, {1, 0, 0}};
  EXPECT_EQ(renderer.rendering(source, camera, {}).at(79, 55), Rgb{});
}

TEST_P(Rendering, RaysLeapOverNoSheetOfBoneFromAnySide) {
  for (const int sheet : {7, 8, 9, 39}) {
    const auto values = [&](int, int, int k) { return k == sheet ? 2000 : 0; };
    const ScaledVolume source{placed_for(GetParam(), volume_of<float>(kGrid, values))};
    for (const double elevation : {-90, -50, -25, 25, 50, 90}) {
      const Camera camera{33, elevation, 12, 20, 20, kGrid.position(40, 37, sheet)};
      EXPECT_GT(std::ranges::min(renderer.rendering(source, camera, {}).pixels, {}, &Rgb::red).red, 25)
          << sheet << " from " << elevation;
    }
  }
}

TEST_P(Rendering, NamesWhatIsWrongWithARequest) {
  const ScaledVolume source{ball({}, 5)};
  EXPECT_THAT([&] { renderer.slice(source, 3, 0); }, is_refused_with("axis"));
  EXPECT_THAT([&] { renderer.slice(source, 2, 40); }, is_refused_with("slice 40", "0 to 39"));
  EXPECT_THAT([&] { renderer.maximum_intensity(source, {.zoom = 0}); }, is_refused_with("zoom"));
  EXPECT_THAT([&] { renderer.maximum_intensity(source, {.azimuth_deg = NAN}); }, is_refused_with("azimuth"));
  EXPECT_THAT([&] { renderer.maximum_intensity(source, {.columns = 5000}); }, is_refused_with("5000x512"));
  const auto slicing = [&](const PicturePlane& plane) { return [&, plane] { renderer.slice(source, plane); }; };
  EXPECT_THAT(slicing({.right = {2, 0, 0}}), is_refused_with("'right'", "unit"));
  EXPECT_THAT(slicing({.down = {0.6, 0.8, 0}}), is_refused_with("53.1 degrees"));
  EXPECT_THAT(slicing({.pixel_mm = 0}), is_refused_with("pixel_mm"));
  EXPECT_THAT(slicing({.thickness_mm = 1e300}), is_refused_with("thickness_mm"));
}

}  // namespace
}  // namespace conestream
