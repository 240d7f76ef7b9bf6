#include "io/images/image_file.hpp"

#include "core/error.hpp"
#include "io/files/atomic_file.hpp"
#include "io/files/file.hpp"
#include "io/images/tiff_file.hpp"

namespace conestream {
namespace {

void require_image_extension(const std::filesystem::path& path) {
  if (!has_image_extension(path)) throw InputError("{}: a picture's name ends in .tif, .tiff or .png", path.string());
}

}  // namespace

bool has_tiff_extension(const std::filesystem::path& path) {
  const std::string extension = extension_of(path);
  return extension == ".tif" || extension == ".tiff";
}

bool has_image_extension(const std::filesystem::path& path) {
  return has_tiff_extension(path) || extension_of(path) == ".png";
}

Frame read_image(const std::filesystem::path& path) {
  require_image_extension(path);
  if (!has_tiff_extension(path)) return read_png(path);
  const TiffPages pages(path);
  if (pages.count() > 1) {
    throw InputError("{} has {} pages where one picture is expected. To read a stack, name the file and not its folder",
                     path.string(), pages.count());
  }
  return pages.read(0);
}

void write_image(const std::filesystem::path& path, const Frame& frame) {
  require_image_extension(path);
  if (has_tiff_extension(path)) return write_tiff(path, frame);
  write_text_file(path, encode_png(frame));
}

void write_image(const std::filesystem::path& path, const Image<Rgb>& picture) {
  if (extension_of(path) != ".png") throw InputError("{}: a colour picture's name ends in .png", path.string());
  write_text_file(path, encode_png(picture));
}

}  // namespace conestream
