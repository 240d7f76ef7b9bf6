#pragma once

#include <filesystem>

#include "core/setup.hpp"
#include "io/frame_source.hpp"

namespace conestream {

/// A scan's projections in files, checked against a setup, which must outlive this.
class ScanFiles {
 public:
  /// Throws an InputError unless there is one frame a view, and the first is good.
  ScanFiles(const std::filesystem::path& path, const Setup& setup);

  int count() const { return frames_.count(); }

  /// From any thread. Throws an InputError that names the file if the frame's size or kind of values is wrong.
  Frame read(int view) const;

 private:
  FrameSource frames_;
  const Detector& detector_;
};

}  // namespace conestream
