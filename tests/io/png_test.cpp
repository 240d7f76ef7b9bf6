#include <png.h>

#include <random>

#include "io/images/png_file.hpp"
#include "tests/support/refusal.hpp"
#include "tests/support/with_files.hpp"

namespace conestream {
namespace {

using test::is_refused_with;

/// Noise, as libpng writes it.
struct NoisePicture {
  int columns, rows, bits;
  int filters = PNG_ALL_FILTERS, interlace = PNG_INTERLACE_NONE;
  std::size_t chunk_bytes = 8192;

  /// Few values, so that predictions tie, and far apart, so that sums wrap.
  std::string pixels() const {
    std::mt19937 random(1);
    std::string bytes(static_cast<std::size_t>(columns) * rows * bits / 8, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random() % 6 * 51);
    return bytes;
  }

  std::string file() const {
    std::string bytes, values = pixels();
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
    png_infop info = png_create_info_struct(png);
    const auto append = [](png_structp from, png_bytep more, std::size_t count) {
      static_cast<std::string*>(png_get_io_ptr(from))->append(reinterpret_cast<const char*>(more), count);
    };
    png_set_write_fn(png, &bytes, append, [](png_structp) {});
    png_set_IHDR(png, info, columns, rows, bits, PNG_COLOR_TYPE_GRAY, interlace, 0, 0);
    png_set_gAMA(png, info, 0.45);
    png_set_filter(png, 0, filters);
    png_set_compression_buffer_size(png, chunk_bytes);
    png_write_info(png, info);
    png_set_swap(png);
    std::vector<png_bytep> starts(rows);
    for (int row = 0; row < rows; ++row) starts[row] = reinterpret_cast<png_bytep>(&values[values.size() / rows * row]);
    png_write_image(png, starts.data());
    png_write_chunk(png, reinterpret_cast<png_const_bytep>("tEXt"), reinterpret_cast<png_const_bytep>("kV\00090"), 5);
    png_write_end(png, nullptr);
    png_destroy_write_struct(&png, &info);
    return bytes;
  }
};

class Png : public test::WithFiles {
 protected:
  bool reads_back(const NoisePicture& picture) const {
    const Frame frame = read_png(put("a.png", picture.file()));
    return frame.columns == picture.columns &&
           std::string_view(static_cast<const char*>(frame.pixels.get()), frame.bytes()) == picture.pixels();
  }
};

TEST_F(Png, EveryFilterAndLayoutGivesTheStoredValues) {
  for (const int bits : {8, 16}) {
    for (const int filter : {PNG_FILTER_NONE, PNG_FILTER_SUB, PNG_FILTER_UP, PNG_FILTER_AVG, PNG_FILTER_PAETH}) {
      EXPECT_TRUE(reads_back({131, 47, bits, filter})) << bits << " bits, filter " << filter;
    }
    EXPECT_TRUE(reads_back({1, 1, bits}));
    EXPECT_TRUE(reads_back({.columns = 31, .rows = 17, .bits = bits, .interlace = PNG_INTERLACE_ADAM7}));
    EXPECT_TRUE(reads_back({.columns = 31, .rows = 17, .bits = bits, .chunk_bytes = 7}));
    EXPECT_TRUE(reads_back({.columns = 701, .rows = 400, .bits = bits, .chunk_bytes = 1 << 20}));
  }
}

TEST_F(Png, ThatIsCutOffOrHasADamagedPixelChunkIsRefused) {
  const std::string whole = NoisePicture{.columns = 9, .rows = 7, .bits = 16, .chunk_bytes = 40}.file();
  for (std::size_t length = 1; length < whole.size(); ++length) {
    EXPECT_THAT([&] { read_png(put("a.png", whole.substr(0, length))); }, is_refused_with("a.png")) << length;
  }
  for (std::size_t at = whole.find("IDAT") - 4; at < whole.find("tEXt") - 4; ++at) {
    std::string damaged = whole;
    damaged[at] ^= 0x41;
    EXPECT_THAT([&] { read_png(put("a.png", damaged)); }, is_refused_with("a.png")) << at;
  }
}

}  // namespace
}  // namespace conestream
