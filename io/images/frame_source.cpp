#include "io/images/frame_source.hpp"

#include <functional>

#include "core/error.hpp"
#include "io/files/file.hpp"
#include "io/images/frame_folder.hpp"
#include "io/images/image_file.hpp"
#include "io/images/tiff_file.hpp"
#include "io/volumes/volume_file.hpp"

namespace conestream {

namespace fs = std::filesystem;

struct FrameSource::Files {
  int count;
  std::function<Frame(int)> read;
  std::function<std::string(int)> name;

  static Files pictures(const std::vector<fs::path>& paths) {
    return {static_cast<int>(paths.size()), [paths](int index) { return read_image(paths.at(index)); },
            [paths](int index) { return paths.at(index).string(); }};
  }

  static Files pages(const TiffPages& tiff) {
    return {tiff.count(), [tiff](int page) { return tiff.read(page); }, [tiff](int page) { return tiff.name(page); }};
  }

  /// These formats are decoded once, and the frames share the stack's memory.
  static Files slices(const fs::path& path) {
    const Volume stack = read_volume(path);
    const int depth = stack.grid.size[2];
    const auto slice = [stack](int index) {
      Frame frame{stack.type, stack.grid.size[0], stack.grid.size[1]};
      frame.pixels = {stack.data, static_cast<const std::byte*>(stack.data.get()) + index * frame.bytes()};
      return frame;
    };
    return {depth, slice,
            [=](int index) { return fmt::format("{} (slice {} of {})", path.string(), index + 1, depth); }};
  }

  static Files at(const fs::path& path) {
    if (std::error_code ignored; fs::is_directory(path, ignored)) return pictures(list_frame_files(path));
    require_file(path);
    if (has_tiff_extension(path)) return pages(TiffPages(path));
    if (has_image_extension(path)) return pictures({path});
    if (has_volume_extension(path)) return slices(path);
    throw InputError("{}: frames are a folder of pictures, or a TIFF, PNG, NIfTI, NRRD or MetaImage file",
                     path.string());
  }
};

FrameSource::FrameSource(const fs::path& path) : files_(std::make_unique<Files>(Files::at(path))) {}
FrameSource::~FrameSource() = default;

int FrameSource::count() const { return files_->count; }
Frame FrameSource::read(int index) const { return files_->read(index); }
std::string FrameSource::name(int index) const { return files_->name(index); }

Image<float> mean_of(const FrameSource& frames) {
  FrameMean mean;
  for (int index = 0; index < frames.count(); ++index) {
    const Frame frame = frames.read(index);
    try {
      mean.add(frame);
    } catch (const InputError& error) {
      throw InputError("{}: {}", frames.name(index), error.what());
    }
  }
  return mean.mean();
}

}  // namespace conestream
