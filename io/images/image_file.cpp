#include "io/images/image_file.hpp"

#include "core/error.hpp"
#include "io/files/atomic_file.hpp"
#include "io/files/file.hpp"
#include "io/images/tiff_file.hpp"

namespace conestream {

bool has_tiff_extension(const std::filesystem::path& path) {
  const std::string extension = extension_of(path);
  return extension == ".tif" || extension == ".tiff";
}

void write_image(const std::filesystem::path& path, const Frame& frame) {
  if (has_tiff_extension(path)) return write_tiff(path, frame);
  if (extension_of(path) != ".png") throw InputError("{}: a picture's name ends in .tif, .tiff or .png", path.string());
  write_text_file(path, encode_png(frame));
}

void write_image(const std::filesystem::path& path, const Image<Rgb>& picture) {
  if (extension_of(path) != ".png") throw InputError("{}: a colour picture's name ends in .png", path.string());
  write_text_file(path, encode_png(picture));
}

}  // namespace conestream
