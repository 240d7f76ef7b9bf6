#include "io/volumes/volume_file.hpp"

#include <sys/resource.h>

#include <csignal>
#include <cstring>
#include <random>

#include "io/files/file.hpp"
#include "io/volumes/slice_picture.hpp"
#include "tests/support/refusal.hpp"
#include "tests/support/with_files.hpp"

namespace conestream {
namespace {

namespace fs = std::filesystem;
using test::is_refused_with;

/// Oblique, and larger than one block of the gzip writer.
Volume noise_with_nan() {
  Grid grid = Grid::centered({71, 64, 62}, {0.5, 0.75, 1.25}, {5, -3, 400});
  for (Vec3& step : grid.step) step = rotated(step, normalized({1, 2, 3}), 0.4);
  Volume volume = Volume::zeros(grid, PixelType::float32);
  std::mt19937 random(1);
  for (float& value : volume.voxels<float>()) value = static_cast<float>(random() % 4000) - 1000;
  volume.voxels<float>()[77] = NAN;
  return volume;
}

class VolumeFormat : public test::WithFiles, public ::testing::WithParamInterface<std::string> {
 protected:
  fs::path path() const { return folder / ("knee 1" + GetParam()); }
  const Volume volume = noise_with_nan();
};

INSTANTIATE_TEST_SUITE_P(, VolumeFormat, ::testing::Values(".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd"));

TEST_P(VolumeFormat, KeepsVoxelsAndPosition) {
  write_volume(path(), volume);
  const Volume read = read_volume(path());
  ASSERT_EQ(read.type, volume.type);
  ASSERT_EQ(read.grid.size, volume.grid.size);
  EXPECT_EQ(std::memcmp(read.data.get(), volume.data.get(), volume.bytes()), 0);
  EXPECT_LT(norm(read.grid.origin - volume.grid.origin), 1e-4);
  EXPECT_LT(norm(read_grid(path()).position(70, 30, 10) - volume.grid.position(70, 30, 10)), 1e-4);
}

using NrrdUnits = test::WithFiles;

TEST_F(NrrdUnits, AreTurnedToMillimetresOrRefused) {
  const auto in = [&](const std::string& unit) {
    return put("v.nrrd",
               fmt::format("NRRD0004\ntype: uint8\ndimension: 3\nspace: left-posterior-superior\nsizes: 1 1 1\n"
                           "space directions: (20,0,0) (0,20,0) (0,0,20)\nspace units: \"{0}\" \"{0}\" \"{0}\"\n"
                           "encoding: raw\n\nx",
                           unit));
  };
  EXPECT_NEAR(read_grid(in("um")).voxel_mm().z, 0.02, 1e-12);
  EXPECT_THAT([&] { read_grid(in("feet")); }, is_refused_with("feet"));
}

TEST_P(VolumeFormat, IsRefusedIfCutOff) {
  write_volume(path(), volume);
  const fs::path detached = folder / "knee 1.raw";
  cut_in_half(fs::exists(detached) ? detached : path());
  EXPECT_THAT([&] { read_volume(path()); }, is_refused_with("knee 1", "cut off"));
  EXPECT_THAT([&] { read_volume(put("text" + GetParam(), "no volume")); }, is_refused_with("text"));
}

TEST_P(VolumeFormat, LeavesTheEarlierFileIfTheDiskFills) {
  put(path().filename(), "earlier");
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{100'000, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  bool failed = false;
  try {
    write_volume(path(), volume);
  } catch (const Error&) {
    failed = true;
  }
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_TRUE(failed);
  EXPECT_EQ(read_small_file(path()), "earlier");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 1);
}

using VolumeFile = test::WithFiles;

TEST_F(VolumeFile, NiftiStatesRasAndAppliesItsScale) {
  const Volume volume = Volume::zeros(Grid{{2, 1, 1}, {10, 20, 30}}, PixelType::int16);
  volume.voxels<std::int16_t>()[1] = 100;
  write_volume(folder / "a.nii", volume);
  std::string bytes = read_small_file(folder / "a.nii");
  constexpr int kScaleAt = 112, kFirstRowAt = 280;
  std::array<float, 4> first_row{};
  std::memcpy(first_row.data(), &bytes[kFirstRowAt], sizeof first_row);
  EXPECT_THAT(first_row, ::testing::ElementsAre(-1, 0, 0, -10));

  const std::array<float, 2> scale{0.5, -1024};
  std::memcpy(&bytes[kScaleAt], scale.data(), sizeof scale);
  const Volume scaled = read_volume(put("b.nii", bytes));
  ASSERT_EQ(scaled.type, PixelType::float32);
  EXPECT_EQ(scaled.voxels<float>()[1], -974);
}

TEST_F(VolumeFile, APlaceThatCannotBeWrittenIsRefusedEarly) {
  fs::create_directory(folder / "taken.nii");
  EXPECT_THAT([&] { check_volume_path(folder / "a.vtk"); }, is_refused_with("a.vtk", ".nii.gz"));
  EXPECT_THAT([&] { check_volume_path(folder / "gone/a.nii"); }, is_refused_with("gone", "does not exist"));
  EXPECT_THAT([&] { check_volume_path(folder / "taken.nii"); }, is_refused_with("not a plain file"));
}

TEST_F(VolumeFile, SlicePictureHasTrueAspectAndZUpwards) {
  const Volume volume = Volume::zeros(Grid::centered({32, 32, 8}, {1, 1, 2}), PixelType::float32);
  std::ranges::fill(volume.voxels<float>().last(32 * 32), 1);
  const Image<std::uint8_t> picture = slice_picture(volume);
  ASSERT_EQ(picture.rows, 512);
  const int middle = picture.columns / 2;
  EXPECT_EQ(picture.at(middle, 127), 0);
  EXPECT_EQ(picture.at(middle, 128), 255);
  EXPECT_EQ(picture.at(middle, 159), 255);
  EXPECT_EQ(picture.at(middle, 160), 0);
  EXPECT_EQ(write_slice_picture(folder / "a.b.nii.gz", volume), folder / "a.b.png");
  EXPECT_TRUE(fs::exists(folder / "a.b.png"));
}

}  // namespace
}  // namespace conestream
