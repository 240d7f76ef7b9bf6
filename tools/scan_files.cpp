#include "tools/scan_files.hpp"

#include "core/error.hpp"
#include "io/files/file.hpp"
#include "stages/frames/frame_check.hpp"

namespace conestream {
namespace {

FrameSource open_frames(const std::filesystem::path& path) {
  if (is_journal(path)) throw InputError("{} is a journal, but this needs the frames in files", path.string());
  return FrameSource(path);
}

}  // namespace

ScanFiles::ScanFiles(const std::filesystem::path& path, const Setup& setup)
    : frames_(open_frames(path)), detector_(setup.detector) {
  if (count() != setup.geometry.views()) {
    throw InputError("{} has {} frames, but the geometry has {} views", path.string(), count(), setup.geometry.views());
  }
  read(0);
}

Frame ScanFiles::read(int view) const {
  Frame frame = frames_.read(view);
  try {
    check_frame_size(frame, detector_);
    check_frame_values(frame, detector_.values, detector_.flat_field);
  } catch (const InputError& error) {
    throw InputError("{}: {}", frames_.name(view), error.what());
  }
  return frame;
}

JournalledScan read_lone_journal(const std::filesystem::path& path) {
  require_file(path);
  if (!is_journal(path)) throw InputError("{} is no journal, so FRAMES is needed", path.string());
  return read_journalled_scan(path);
}

}  // namespace conestream
