#include <numeric>
#include <thread>

#include "io/frames/bad_pixel_map.hpp"
#include "io/frames/frame_source.hpp"
#include "io/images/image_file.hpp"
#include "io/volumes/volume_file.hpp"
#include "tests/support/refusal.hpp"
#include "tests/support/with_files.hpp"

namespace conestream {
namespace {

using test::is_refused_with;
using ::testing::Each;
using ::testing::ElementsAre;

Frame read_picture(const std::filesystem::path& path) { return FrameSource(path).read(0); }

/// A little-endian TIFF, put together here so that the reader meets tags which our writer never sets.
class TiffBytes {
 public:
  TiffBytes& page(int columns, int rows, int bits, std::string_view pixels, int orientation = 1, int subfile = 0) {
    const int start = static_cast<int>(bytes_.size());
    bytes_ += pixels;
    const auto directory = static_cast<std::uint32_t>(bytes_.size());
    bytes_.replace(link_, 4, reinterpret_cast<const char*>(&directory), 4);
    const std::pair<int, int> tags[] = {{254, subfile}, {256, columns},     {257, rows}, {258, bits},         {262, 1},
                                        {273, start},   {274, orientation}, {278, rows}, {279, pixels.size()}};
    append(std::size(tags), 2);
    for (const auto& [tag, value] : tags) {
      append(tag, 2);
      append(4, 2);
      append(1, 4);
      append(value, 4);
    }
    link_ = bytes_.size();
    append(0, 4);
    return *this;
  }
  const std::string& bytes() const { return bytes_; }

 private:
  void append(std::uint32_t value, int size) { bytes_.append(reinterpret_cast<const char*>(&value), size); }

  std::string bytes_{"II*\0\0\0\0\0", 8};
  std::size_t link_ = 4;
};

class Frames : public test::WithFiles {
 protected:
  /// Each picture holds its place in the list.
  void put_pictures(const std::vector<std::string>& names) const {
    std::uint16_t value = 0;
    for (const std::string& name : names) write_image(folder / name, to_frame(Image<std::uint16_t>(4, 3, value++)));
  }

  static std::vector<float> first_pixels(const std::filesystem::path& path) {
    const FrameSource frames(path);
    std::vector<float> values(frames.count());
    for (int index = 0; index < frames.count(); ++index) values[index] = to_image(frames.read(index)).pixels[0];
    return values;
  }

  template <class T>
  void expect_round_trip(const std::string& name, T first) const {
    Image<T> image(13, 7);
    std::iota(image.pixels.begin(), image.pixels.end(), first);
    write_image(folder / name, to_frame(image));
    const Frame frame = read_picture(folder / name);
    ASSERT_EQ(frame.type, pixel_type_of(first));
    ASSERT_EQ(frame.columns, 13);
    const auto* pixels = static_cast<const T*>(frame.pixels.get());
    EXPECT_EQ(std::vector(pixels, pixels + frame.pixel_count()), image.pixels);
  }
};

TEST_F(Frames, KeepTheirTypeAndValues) {
  expect_round_trip<std::uint8_t>("a.png", 100);
  expect_round_trip<std::uint16_t>("a.PNG", 60000);
  expect_round_trip<std::int16_t>("a.tif", -40);
  expect_round_trip<std::uint32_t>("a.tiff", 4'000'000'000);
  expect_round_trip<float>("a.tif", -3.25F);
  expect_round_trip<double>("a.TIF", 0.1);
}

TEST_F(Frames, ComeInNaturalOrderWhateverLiesAmongThem) {
  put_pictures({"view_2.tif", "View_9.tif", "view_10.tif", "dark.tif", "flat_1.tif", "flat_2.tif", "volume.png"});
  for (const char* name : {"Thumbs.db", "notes.txt", "._view_2.tif", ".hidden.png", "old.tif/x"}) put(name, "junk");
  EXPECT_THAT(first_pixels(folder), ElementsAre(0, 1, 2));
}

TEST_F(Frames, NeedNoNumbers) {
  put_pictures({"a.png", "b.png", "dark.png"});
  EXPECT_THAT(first_pixels(folder), ElementsAre(0, 1));
}

TEST_F(Frames, MayAllBeDarks) {
  put_pictures({"dark_1.tif", "dark_2.tif"});
  EXPECT_THAT(first_pixels(folder), ElementsAre(0, 1));
}

TEST_F(Frames, OfTwoSeriesAreRefused) {
  put_pictures({"dark_1.tif", "dark_2.tif", "flat_1.tif", "flat_2.tif"});
  EXPECT_THAT([&] { first_pixels(folder); }, is_refused_with("dark_1.tif", "flat_1.tif"));
}

TEST_F(Frames, WithOneNumberTwiceAreRefused) {
  put_pictures({"v1.tif", "v01.tif"});
  EXPECT_THAT([&] { first_pixels(folder); }, is_refused_with("v1.tif", "v01.tif"));
}

TEST_F(Frames, WhoseDecimalsSortOtherwiseAreRefused) {
  put_pictures({"at_0.25.tif", "at_0.5.tif"});
  EXPECT_THAT([&] { FrameSource(folder, {.angles = ViewAngles{}}); }, is_refused_with("at_0.25.tif", "order"));
}

TEST_F(Frames, ThatAreMissingOrCutOffAreNamed) {
  EXPECT_THAT([&] { first_pixels(folder); }, is_refused_with("holds no"));
  EXPECT_THAT([&] { first_pixels(folder / "gone"); }, is_refused_with("gone", "No such file"));
  for (const char* name : {"cut.tif", "cut.png"}) {
    put_pictures({name});
    cut_in_half(folder / name);
    EXPECT_THAT([&] { first_pixels(folder / name); }, is_refused_with(name, "cut off"));
  }
}

TEST_F(Frames, InColourAreReadOnlyIfGrey) {
  Image<Rgb> picture(3, 2, {7, 7, 7});
  write_image(folder / "grey.png", picture);
  EXPECT_THAT(to_image(read_picture(folder / "grey.png")).pixels, Each(7));
  picture.at(2, 1).blue = 8;
  write_image(folder / "colour.png", picture);
  EXPECT_THAT([&] { read_picture(folder / "colour.png"); }, is_refused_with("colour.png", "colour picture"));
}

TEST_F(Frames, AreTurnedAsTheOrientationTagSays) {
  const std::string_view seen[] = {"abcdef", "cbafed", "fedcba", "defabc", "adbecf", "daebfc", "fcebda", "cfbead"};
  for (int tag = 1; tag <= 8; ++tag) {
    const Frame frame = read_picture(put("a.tif", TiffBytes().page(3, 2, 8, "abcdef", tag).bytes()));
    EXPECT_EQ(std::string_view(static_cast<const char*>(frame.pixels.get()), 6), seen[tag - 1]) << tag;
    EXPECT_EQ(frame.columns, tag <= 4 ? 3 : 2);
  }
}

TEST_F(Frames, OfTwelveBitsAreUnpacked) {
  const Frame frame = read_picture(put("a.tif", TiffBytes().page(2, 1, 12, "\xab\xc1\x23").bytes()));
  EXPECT_THAT(to_image(frame).pixels, ElementsAre(0xabc, 0x123));
}

TEST_F(Frames, InATiffStackAreReadFromManyThreads) {
  TiffBytes stack;
  for (char value = 0; value < 40; ++value) stack.page(2, 2, 8, std::string(4, value)).page(1, 1, 8, "tt", 1, 1);
  const FrameSource frames(put("stack.tif", stack.bytes()));
  ASSERT_EQ(frames.count(), 40);
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int index = 39; index >= 0; --index) EXPECT_THAT(to_image(frames.read(index)).pixels, Each(index));
    });
  }
  threads.clear();
  std::filesystem::resize_file(folder / "stack.tif", stack.bytes().size() / 3);
  EXPECT_THAT([&] { first_pixels(folder / "stack.tif"); }, is_refused_with("stack.tif", "cut off"));
}

TEST_F(Frames, AreTheSlicesOfAVolume) {
  const Volume stack = Volume::zeros(Grid{{4, 2, 3}}, PixelType::uint16);
  std::iota(stack.voxels<std::uint16_t>().begin(), stack.voxels<std::uint16_t>().end(), 0);
  write_volume(folder / "stack.mha", stack);
  EXPECT_THAT(first_pixels(folder / "stack.mha"), ElementsAre(0, 8, 16));
}

using BadPixelMap = test::WithFiles;

TEST_F(BadPixelMap, IsReadFromPerkinElmerXml) {
  const std::string head = "<BadPixelMap SizeX='3' SizeY='2'><BadPixels>\n", tail = "</BadPixels></BadPixelMap>";
  EXPECT_THAT(read_bad_pixel_map(put("a.bpm.xml", head + "<BadPixel X='2' Y='0'/>" + tail)).pixels,
              ElementsAre(0, 0, 1, 0, 0, 0));
  EXPECT_THAT([&] { read_bad_pixel_map(put("a.xml", head + "<BadPixel X='0' Y='2'/>" + tail)); },
              is_refused_with("line 2", "Y must be"));
  EXPECT_THAT([&] { read_bad_pixel_map(put("a.xml", head)); }, is_refused_with("cut off"));
}

}  // namespace
}  // namespace conestream
