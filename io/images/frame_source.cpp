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
  bool is_order_certain = true;

  static Files pictures(const FrameFiles& files) {
    const std::vector<fs::path>& paths = files.paths;
    return {static_cast<int>(paths.size()), [paths](int index) { return read_image(paths.at(index)); },
            [paths](int index) { return paths.at(index).string(); }, files.is_order_certain};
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

  static Files at(const fs::path& path, const std::optional<ViewAngles>& angles) {
    if (std::error_code ignored; fs::is_directory(path, ignored)) return pictures(list_frame_files(path, angles));
    require_file(path);
    if (has_tiff_extension(path)) return pages(TiffPages(path));
    if (has_image_extension(path)) return pictures({{path}, true});
    if (has_volume_extension(path)) return slices(path);
    throw InputError("{}: frames are a folder of pictures, or a TIFF, PNG, NIfTI, NRRD or MetaImage file",
                     path.string());
  }
};

FrameSource::FrameSource(const fs::path& path, const std::optional<ViewAngles>& angles)
    : files_(std::make_unique<Files>(Files::at(path, angles))) {}
FrameSource::~FrameSource() = default;

int FrameSource::count() const { return files_->count; }
bool FrameSource::is_order_certain() const { return files_->is_order_certain; }
Frame FrameSource::read(int index) const { return files_->read(index); }
std::string FrameSource::name(int index) const { return files_->name(index); }

}  // namespace conestream
