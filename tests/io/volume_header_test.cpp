// NRRD and MetaImage files as other programs write them.

#include <sstream>

#include "io/files/file.hpp"
#include "io/files/gzip.hpp"
#include "io/volumes/volume_file.hpp"
#include "io/volumes/volume_slices.hpp"
#include "tests/support/refusal.hpp"
#include "tests/support/with_files.hpp"

namespace conestream {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using test::is_refused_with;
using ::testing::ElementsAre;

std::string gzipped(std::string_view bytes) {
  std::ostringstream packed;
  write_gzip(packed, {bytes});
  return packed.str();
}

/// Every file here holds two slices of two pixels: 1 and 2, then 3 and 260.
class VolumeHeader : public test::WithFiles {
 protected:
  fs::path nrrd(const std::string& rest) {
    return put("v.nrrd", "NRRD0005\n# A remark: here\ntype: ushort\ndimension: 3\nsizes: 2 1 2\nnote:=a: b\n" + rest);
  }
  fs::path meta(const std::string& rest) {
    return put("v.mhd", "NDims = 3\r\nDimSize = 2 1 2\r\nElementType = MET_USHORT\r\n" + rest);
  }

  static void expect_voxels(const fs::path& path) {
    SCOPED_TRACE(read_small_file(path));
    const Volume volume = read_volume(path);
    EXPECT_THAT(std::vector(volume.voxels<std::uint16_t>().begin(), volume.voxels<std::uint16_t>().end()),
                ElementsAre(1, 2, 3, 260));
    EXPECT_THAT(to_image(VolumeSlices(path).read(1)).pixels, ElementsAre(3, 260));
  }

  const std::string first = "\1\0\2\0"s, second = "\3\0\4\1"s, little = first + second, big = "\0\1\0\2\0\3\1\4"s;
  const std::string raw = "encoding: raw\nendian: little\n";
};

TEST_F(VolumeHeader, NrrdVoxelsAreFoundInEveryEncodingAndPlace) {
  expect_voxels(nrrd("encoding: raw\r\nendian: big\r\n\r\n" + big));
  expect_voxels(nrrd("encoding: gzip\nendian: little\n\n" + gzipped(first) + gzipped(second)));
  expect_voxels(nrrd("encoding: ASCII\n\n1 2\n+3, 260"));
  expect_voxels(nrrd("encoding: hex\nendian: big\n\n0001 0002\n000\n30104\n"));
  put("with head.raw", "one\ntwo\nxyz" + little);
  expect_voxels(nrrd(raw + "line skip: 2\nbyteskip: 3\ndata file: with head.raw\n"));
  expect_voxels(nrrd(raw + "byte skip: -1\ndatafile: with head.raw"));
  put("v.gz", gzipped("xyz") + gzipped(little));
  expect_voxels(nrrd("encoding: gz\nendian: little\nbyte skip: 3\ndata file: v.gz\n"));
  expect_voxels(nrrd("encoding: gz\nendian: little\nbyte skip: -1\ndata file: v.gz\n"));
  put("s010.raw", first);
  put("s008.raw", second);
  expect_voxels(nrrd(raw + "data file: s%03d.raw 10 8 -2\n"));
  expect_voxels(nrrd(raw + "data file: LIST 3\ns010.raw\ns008.raw\n"));
}

TEST_F(VolumeHeader, MetaImageVoxelsAreFoundInEveryEncodingAndPlace) {
  expect_voxels(meta("ElementByteOrderMSB = True\nElementDataFile = LOCAL\n" + big));
  expect_voxels(meta("BinaryData = False\nElementDataFile = LOCAL\n1 2\n3 260\n"));
  const std::string zlib = "\x78\x9c\x63\x64\x60\x62\x60\x66\x60\x61\x04\x00\x00\x31\x00\x0c"s;
  expect_voxels(meta("CompressedData = True\nElementDataFile = LOCAL\n" + zlib));
  put("50% dose.raw", "xyz" + little);
  expect_voxels(meta("HeaderSize = 3\nElementDataFile = 50% dose.raw\n"));
  expect_voxels(meta("HeaderSize = -1\nElementDataFile = 50% dose.raw\n"));
  put("packed.raw.gz", gzipped(little));
  expect_voxels(meta("ElementDataFile = packed.raw\n"));
  put("a slice.01", first);
  put("a slice.02", second);
  expect_voxels(meta("ElementDataFile = a slice.%02d 1 2 1\n"));
  expect_voxels(meta("ElementDataFile = LIST 2D\na slice.01\r\na slice.02\r\n"));
}

TEST_F(VolumeHeader, PositionsAreTurnedToLps) {
  const Grid turned{{2, 1, 2}, {-7, -8, 9}, {Vec3{0, -2, 0}, {3, 0, 0}, {0, 0, 4}}};
  EXPECT_EQ(read_grid(nrrd(raw + "space: RAS\nspace directions: (0, 2, 0) (-3,0,0) (0,0,4)\nspace origin: (7,8,9)\n")),
            turned);
  EXPECT_EQ(read_grid(nrrd(raw + "space: left-anterior-superior\nspace directions: (0,2,0) (3,0,0) (0,0,4)\n"
                                 "space origin: (-7,8,9)\n")),
            turned);
  EXPECT_EQ(read_grid(meta("Position = -7 -8 9\nOrientation = 0 -1 0 1 0 0 0 0 1\nElementSize = 2 3 4\n"
                           "ElementDataFile = LOCAL\n")),
            turned);
  EXPECT_EQ(read_grid(nrrd(raw + "spacings: 2 3 NaN\naxis mins: 10 20 30\naxis maxs: nan nan 38\n"
                                 "centers: cell node cell\n")),
            (Grid{{2, 1, 2}, {11, 20, 32}, {Vec3{2, 0, 0}, {0, 3, 0}, {0, 0, 4}}}));
}

TEST_F(VolumeHeader, APictureIsAStackOfOne) {
  const VolumeSlices picture(put("p.nrrd", "NRRD0004\ntype: uint8\ndimension: 2\nsizes: 1 2\nencoding: raw\n\n\5\6"));
  EXPECT_EQ(picture.count(), 1);
  EXPECT_THAT(to_image(picture.read(0)).pixels, ElementsAre(5, 6));
}

TEST_F(VolumeHeader, FaultsAreNamed) {
  const auto reading = [](const fs::path& path) { return [path] { read_volume(path); }; };
  EXPECT_THAT(reading(nrrd("encoding: bzip2\n\n")), is_refused_with("bzip2", "raw or gzip"));
  EXPECT_THAT(reading(nrrd("encoding: raw\n\n" + little)), is_refused_with("endian"));
  EXPECT_THAT(reading(nrrd(raw + "  \n" + little)), is_refused_with("only spaces"));
  EXPECT_THAT(reading(nrrd(raw + "kinds: vector domain domain\n\n")), is_refused_with("2 values a voxel"));
  EXPECT_THAT(reading(nrrd(raw + "space: LPS\nspace origin: (0,5,1,5,2)\n\n")), is_refused_with("space origin"));
  EXPECT_THAT(reading(nrrd(raw + "data file: s%s.raw 1 2 1\n")), is_refused_with("%03d"));
  EXPECT_THAT(reading(nrrd(raw + "data file: s%d.raw 1 3 1\n")), is_refused_with("3 files"));
  EXPECT_THAT(reading(nrrd("encoding: text\n\n1 2 3 -4")), is_refused_with("'-4'", "uint16"));
  EXPECT_THAT(reading(nrrd("encoding: text\n\n1 2 3")), is_refused_with("cut off"));
  EXPECT_THAT(reading(meta("ElementSpacing = 0,5 1 1\nElementDataFile = LOCAL\n")), is_refused_with("'0,5'"));
  EXPECT_THAT(reading(meta("ElementType = MET_LONG_LONG\nElementDataFile = LOCAL\n")), is_refused_with("32 bits"));
  EXPECT_THAT(reading(meta("ElementDataFile = gone.raw\n")), is_refused_with("gone.raw"));
  EXPECT_THAT([&] { VolumeSlices(meta("ElementDataFile = LOCAL\n" + first)); }, is_refused_with("cut off"));
}

}  // namespace
}  // namespace conestream
