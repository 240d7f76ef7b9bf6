#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "journal/writer.hpp"
#include "service/protocol.hpp"

namespace conestream {

/// Keeps streamed darks and flats in force across restarts: one journal for each protocol's latest set of each kind.
/// They apply only while the protocol's name and its `detector` settings stay as they were.
class CalibrationStore {
 public:
  explicit CalibrationStore(std::filesystem::path folder) : folder_(std::move(folder)) {}
  /// Waits for the disk.
  ~CalibrationStore();

  /// Gives the protocol the frames that were stored for it.
  void restore(Protocol& protocol);

  /// Takes a frame that the protocol has just taken.
  void add(const Protocol& protocol, const FrameMessage& message);

  std::string fault() const;

 private:
  std::filesystem::path path_for(const Protocol& protocol, FrameKind kind) const;

  std::filesystem::path folder_;
  std::map<std::filesystem::path, journal::Writer> writers_;
};

}  // namespace conestream
