#pragma once

#include <filesystem>

#include "core/setup.hpp"
#include "io/images/frame_source.hpp"
#include "journal/journalled_scan.hpp"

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

/// For a command that was given no FRAMES. Throws an InputError unless its one argument is a journal.
JournalledScan read_lone_journal(const std::filesystem::path& path);

}  // namespace conestream
