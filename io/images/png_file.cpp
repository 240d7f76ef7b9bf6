#include "io/images/png_file.hpp"

#include <png.h>

#include <bit>
#include <fstream>

#include "core/error.hpp"
#include "io/files/file.hpp"
#include "io/images/png_rows.hpp"
#include "io/images/samples.hpp"

namespace conestream {
namespace {

static_assert(std::endian::native == std::endian::little, "PNG's 16-bit values are swapped on the way in and out");
static_assert(sizeof(Rgb) == 3);

// libpng's error handlers must not return. Throwing from them, unlike its longjmp, runs our destructors.
[[noreturn]] void refuse_file(png_structp png, png_const_charp cause) {
  throw InputError("{} is not a whole PNG file: {}", static_cast<const char*>(png_get_error_ptr(png)), cause);
}
[[noreturn]] void fail_encoding(png_structp, png_const_charp cause) { throw Error("cannot encode a PNG: {}", cause); }
void ignore_warning(png_structp, png_const_charp) {}

struct Decoder {
  png_structp png;
  png_infop info = png_create_info_struct(png);
  ~Decoder() { png_destroy_read_struct(&png, &info, nullptr); }
};

struct Encoder {
  png_structp png;
  png_infop info = png_create_info_struct(png);
  ~Encoder() { png_destroy_write_struct(&png, &info); }
};

void read_bytes(png_structp png, png_bytep bytes, std::size_t count) {
  auto& file = *static_cast<std::ifstream*>(png_get_io_ptr(png));
  if (!file.read(reinterpret_cast<char*>(bytes), static_cast<std::streamsize>(count))) png_error(png, "it is cut off");
}

void append_bytes(png_structp png, png_bytep bytes, std::size_t count) {
  static_cast<std::string*>(png_get_io_ptr(png))->append(reinterpret_cast<const char*>(bytes), count);
}

std::string encode(const void* pixels, int columns, int rows, int bits, int colour_type) {
  std::string bytes;
  const Encoder encoder{png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, fail_encoding, ignore_warning)};
  const auto& [png, info] = encoder;
  png_set_write_fn(png, &bytes, append_bytes, [](png_structp) {});
  png_set_IHDR(png, info, columns, rows, bits, colour_type, PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
               PNG_FILTER_TYPE_DEFAULT);
  png_set_compression_level(png, 1);
  png_set_filter(png, PNG_FILTER_TYPE_DEFAULT, PNG_FILTER_UP);
  png_write_info(png, info);
  png_set_swap(png);
  const std::size_t row_bytes = png_get_rowbytes(png, info);
  for (int row = 0; row < rows; ++row) png_write_row(png, static_cast<png_const_bytep>(pixels) + row * row_bytes);
  png_write_end(png, nullptr);
  return bytes;
}

}  // namespace

Frame read_png(const std::filesystem::path& path) {
  require_file(path);
  std::string name = path;
  std::ifstream file(path, std::ios::binary);
  const Decoder decoder{png_create_read_struct(PNG_LIBPNG_VER_STRING, name.data(), refuse_file, ignore_warning)};
  const auto& [png, info] = decoder;
  png_set_read_fn(png, &file, read_bytes);
  png_read_info(png, info);
  const bool is_plain_grey = png_get_color_type(png, info) == PNG_COLOR_TYPE_GRAY &&
                             png_get_bit_depth(png, info) >= 8 &&
                             png_get_interlace_type(png, info) == PNG_INTERLACE_NONE;
  if (png_get_color_type(png, info) == PNG_COLOR_TYPE_PALETTE) png_set_palette_to_rgb(png);
  png_set_packing(png);
  png_set_swap(png);
  const int passes = png_set_interlace_handling(png);
  png_read_update_info(png, info);

  const std::uint32_t rows = png_get_image_height(png, info);
  Samples samples(name, png_get_bit_depth(png, info) == 16 ? PixelType::uint16 : PixelType::uint8,
                  png_get_image_width(png, info), rows, png_get_channels(png, info));
  if (is_plain_grey) {
    file.seekg(-8, std::ios::cur);  // libpng has read the length and the type of the first IDAT chunk.
    if (!read_grey_png_rows(file, rows, samples)) png_error(png, "it is cut off or damaged");
  } else {
    for (int pass = 0; pass < passes; ++pass) {
      for (std::uint32_t row = 0; row < rows; ++row) png_read_row(png, samples.row(row), nullptr);
    }
    png_read_end(png, nullptr);
  }
  return std::move(samples).into_grey();
}

std::string encode_png(const Frame& frame) {
  if (frame.type != PixelType::uint8 && frame.type != PixelType::uint16) {
    throw InputError("PNG cannot hold {} pixels: use .tif", name_of(frame.type));
  }
  return encode(frame.pixels.get(), frame.columns, frame.rows, 8 * size_of(frame.type), PNG_COLOR_TYPE_GRAY);
}

std::string encode_png(const Image<Rgb>& picture) {
  return encode(picture.pixels.data(), picture.columns, picture.rows, 8, PNG_COLOR_TYPE_RGB);
}

}  // namespace conestream
