#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "journal/writer.hpp"
#include "service/archive/scan_archive.hpp"

namespace conestream {

/// Keeps streamed darks and flats in force across restarts: one journal for each protocol's latest set of each kind.
/// They apply only while the protocol's name and its `detector` settings stay as they were.
class CalibrationStore {
 public:
  /// It does nothing if the archive keeps no journals.
  explicit CalibrationStore(const ScanArchive& archive);
  /// Waits for the disk.
  ~CalibrationStore();

  /// Gives the protocol the frames that were stored for it.
  void restore(Protocol& protocol);

  /// Takes a frame that has just joined a set in force. `key` is the set's owner, as the FlatFieldKeeper knows it.
  void add(const Protocol& protocol, const FrameMessage& message, const std::string& key, bool begins_set);

  std::string fault() const;

 private:
  std::filesystem::path path_for(const Protocol& protocol, FrameKind kind) const;

  std::filesystem::path folder_;  ///< Empty if nothing is stored.
  std::map<std::filesystem::path, journal::Writer> writers_;
};

}  // namespace conestream
