// A voxel is the average over its own size.
#include "tests/support/backends.hpp"
#include "tests/support/scanner.hpp"

namespace conestream::test {
namespace {

class LargeVoxels : public OnBothBackends {
 protected:
  /// The frames do not depend on the grid, so they are made once for each phantom.
  void expose(const Phantom& phantom) { frames = exact_frames(scanner.setup(), phantom); }

  Volume scan(const Grid& grid) {
    scanner.grid = grid;
    return reconstruct(scanner.setup(), frames, GetParam()).volume;
  }

  static double mass_of(const Volume& volume) {
    const Vec3 voxel = volume.grid.voxel_mm();
    const auto values = volume.voxels<float>();
    return std::accumulate(values.begin(), values.end(), 0.0) * voxel.x * voxel.y * voxel.z;
  }

  /// The means of the blocks of `fine` that fill each voxel of `coarse`.
  static std::vector<double> block_means(const Volume& fine, const Grid& coarse) {
    std::vector<double> means(coarse.voxel_count());
    const double share = static_cast<double>(means.size()) / static_cast<double>(fine.grid.voxel_count());
    for_each_voxel(fine, [&](Vec3 at, float value) {
      const Vec3 index = coarse.index_of(at);
      const auto nearest = [&](int axis) { return static_cast<int>(std::lround(index[axis])); };
      means[coarse.offset(nearest(0), nearest(1), nearest(2))] += share * value;
    });
    return means;
  }

  static double spread_of(const Volume& volume) {
    const auto values = volume.voxels<float>();
    const auto count = static_cast<double>(values.size());
    const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
    return std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0) / count - mean * mean);
  }

  /// A pixel is 0.4 mm at the axis.
  Scanner scanner{.detector = {.columns = 128, .rows = 80, .pixel_mm = {0.6, 0.6}, .values = Values::line_integrals}};
  std::vector<Frame> frames;
};

TEST_P(LargeVoxels, AThinPlateKeepsItsMassWhereverItLiesInAThickSlice) {
  // Binning gives the pixels an area. Single rays would miss some of so thin a plate.
  scanner.detector = {
      .columns = 120, .rows = 192, .pixel_mm = {0.2, 0.2}, .values = Values::line_integrals, .binning = 3};
  scanner.angles = even_angles(60, 0, 6);
  for (const double roll_deg : {0, 6}) {
    scanner.circle.roll_deg = roll_deg;
    expose(Phantom{}.add(Shape::cylinder({0, 0, 0.2}, {6, 6, 0.2}, 1)));
    for (const double thickness : {1.0, 2.2, 4.0}) {
      for (const double place : {0.0, 0.2, 0.5}) {
        const Volume column = scan(Grid::centered({1, 1, 5}, {0.4, 0.4, thickness}, {2, 1, 0.2 + place * thickness}));
        EXPECT_NEAR(mass_of(column) / (0.4 * 0.4), 0.4, 0.02) << roll_deg << ", " << thickness << ", " << place;
        EXPECT_GT(std::ranges::min(column.voxels<float>()), -0.01 / thickness);
        if (place == 0 && thickness > 2) {
          EXPECT_NEAR(column.voxels<float>()[2], 0.4 / thickness, 0.02 / thickness);
        }
      }
    }
  }
}

TEST_P(LargeVoxels, ABeadKeepsItsMassInVoxelsOfEveryShape) {
  const double mass = 4 * std::numbers::pi / 3 * std::pow(0.9, 3);
  expose(Phantom{}.add(Shape::sphere({}, 0.9, 1)));
  for (const Vec3 voxel : {Vec3{1, 1, 1}, {1.4, 1.4, 1.4}, {2.4, 2.4, 2.4}, {3, 3, 0.8}, {0.8, 3.5, 0.8}}) {
    for (const double place : {0.0, 0.3, 0.5}) {
      EXPECT_NEAR(mass_of(scan(Grid::centered({7, 7, 7}, voxel, place * voxel))) / mass, 1, 0.1)
          << voxel.x << " x " << voxel.y << " x " << voxel.z << ", " << place;
    }
  }
}

TEST_P(LargeVoxels, TheyAreCloseToTheMeansOfFineOnes) {
  expose(ball_with_beads(0.3));
  const Volume fine = scan(Grid::centered({60, 60, 30}, {0.4, 0.4, 0.4}));
  for (const auto& [x, y, z] : {std::array{3, 3, 3}, {6, 6, 6}, {1, 1, 10}, {10, 1, 1}}) {
    const Volume coarse = scan(Grid::centered({60 / x, 60 / y, 30 / z}, {0.4 * x, 0.4 * y, 0.4 * z}));
    const double contrast = kWaterPerMm / 0.3;
    EXPECT_LT(largest_difference(coarse.voxels<float>(), block_means(fine, coarse.grid)) / contrast, 0.08)
        << x << " x " << y << " x " << z;
  }
}

TEST_P(LargeVoxels, NoiseFallsWithTheRootOfTheSliceThickness) {
  scanner.detector.values = Values::intensity;
  const Simulator simulator(scanner.setup(), Phantom{}, {.photons = 3000, .shading = false});
  scanner.detector = simulator.setup().detector;
  frames = raw_frames(simulator);
  const auto noise = [&](double thickness) {
    return spread_of(scan(Grid::centered({48, 48, 3}, {0.4, 0.4, thickness})));
  };
  EXPECT_NEAR(noise(2) / noise(8), 2, 0.2);
  EXPECT_GT(noise(0.4) / noise(8), 3);
}

RUN_ON_BOTH_BACKENDS(LargeVoxels);

}  // namespace
}  // namespace conestream::test
