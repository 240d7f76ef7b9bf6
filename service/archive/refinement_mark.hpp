#pragma once

#include <filesystem>
#include <string>

namespace conestream {

/// A hidden file in a scan's folder, from just before its quick report until its refined one. Only scans that have it
/// are refined after a restart, so older folders stay as they are.
///
/// It holds the scan's key, and then a byte for each attempt that the process did not survive.
class RefinementMark {
 public:
  static constexpr const char* kFile = ".unrefined";

  explicit RefinementMark(const std::filesystem::path& folder) : path_(folder / kFile) {}

  const std::filesystem::path& path() const { return path_; }

  /// Throws an Error if the disk refuses.
  void set(const std::string& key) const;

  /// Empty if there is no mark. Users may move a folder away, and put another in its place.
  std::string key() const;

  int fatal_attempts() const;
  /// A disk that refuses this is no reason not to refine.
  void set_fatal_attempts(int count) const;

 private:
  std::filesystem::path path_;
};

}  // namespace conestream
