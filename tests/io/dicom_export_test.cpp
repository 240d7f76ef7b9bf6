#include "io/dicom/dicom_export.hpp"

#include <cmath>
#include <vector>

#include "io/dicom/dicom_series.hpp"
#include "io/files/atomic_file.hpp"
#include "io/files/file.hpp"
#include "tests/support/refusal.hpp"
#include "tests/support/with_files.hpp"

namespace conestream {
namespace {

namespace fs = std::filesystem;
using test::is_refused_with;
using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::Pointwise;

class DicomOutput : public test::WithFiles {
 protected:
  static void write(const fs::path& path, const std::vector<float>& hounsfield, const std::string& description = "") {
    const Volume volume = Volume::zeros(Grid::centered({3, 1, 2}, {1, 2, 3}), PixelType::float32);
    std::ranges::copy(hounsfield, volume.voxels<float>().begin());
    write_dicom_series(path, {.scan = {description, {PatientPosition::hfs}}, .hounsfield = true, .host = volume});
  }

  std::vector<double> read_back(const std::vector<float>& hounsfield) const {
    fs::remove_all(folder / "series");
    write(folder / "series", hounsfield);
    const Volume volume = read_dicom_series(folder / "series");
    return visit_pixel_type(volume.type, [&]<class T>(T) {
      return std::vector<double>(volume.voxels<T>().begin(), volume.voxels<T>().end());
    });
  }
};

TEST_F(DicomOutput, RoundsToWholeUnits) {
  EXPECT_THAT(read_back({-32768, -1000.6, -0.4, 0.6, 41.4, 32767}), ElementsAre(-32768, -1001, 0, 1, 41, 32767));
}

TEST_F(DicomOutput, KeepsMetalBeyondSixteenBits) {
  EXPECT_THAT(read_back({-3000, -1000, 0, 1, 40'001, 60'000}), ElementsAre(-3000, -1000, 0, 1, 40'001, 60'000));
  const std::vector<float> wider{-40'000, -1000, 0, 55, 70'000, 150'000};
  EXPECT_THAT(read_back(wider), Pointwise(DoubleNear(1.5), wider));
}

TEST_F(DicomOutput, ValuesThatAreNotFiniteSpoilNoOthers) {
  EXPECT_THAT(read_back({NAN, INFINITY, -INFINITY, 1, 2, 3}), ElementsAre(-1000, 32767, -32768, 1, 2, 3));
}

TEST_F(DicomOutput, CutsTheDescriptionBetweenCharacters) {
  write(folder / "series", {}, "a\\b" + std::string(60, '.') + "é");
  EXPECT_THAT(read_small_file(folder / "series/00001.dcm"), ::testing::HasSubstr("a_b" + std::string(60, '.') + ' '));
}

TEST_F(DicomOutput, FillsAnEmptyFolderAndKeepsItPrivate) {
  fs::create_directory(folder / "empty");
  fs::permissions(folder / "empty", fs::perms::owner_all);
  write(folder / "empty/", {});
  EXPECT_TRUE(fs::exists(folder / "empty/00002.dcm"));
  EXPECT_EQ(fs::status(folder / "empty").permissions(), fs::perms::owner_all);
}

TEST_F(DicomOutput, ReplacesNothing) {
  const fs::path kept = put("used/kept", "text");
  EXPECT_THAT([&] { write(folder / "used", {}); }, is_refused_with("used", "not an empty folder"));
  EXPECT_THAT([&] { write(kept, {}); }, is_refused_with("not an empty folder"));
  EXPECT_THAT([&] { check_dicom_folder(folder / "gone/series"); }, is_refused_with("gone", "does not exist"));
  EXPECT_EQ(read_small_file(kept), "text");
}

TEST_F(DicomOutput, AFailedFolderLeavesNothing) {
  const auto fail = [](const fs::path& staged) {
    write_text_file(staged / "first", "text");
    throw Error("the disk is full");
  };
  EXPECT_THROW(write_new_folder(folder / "series", fail), Error);
  EXPECT_TRUE(fs::is_empty(folder));
}

}  // namespace
}  // namespace conestream
