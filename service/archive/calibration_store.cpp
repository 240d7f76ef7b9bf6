#include "service/archive/calibration_store.hpp"

#include <sys/stat.h>

#include "core/log.hpp"
#include "journal/calibration_key.hpp"
#include "journal/journal.hpp"
#include "service/archive/scan_folders.hpp"

namespace conestream {

namespace fs = std::filesystem;

CalibrationStore::CalibrationStore(const ScanArchive& archive)
    : folder_(archive.keeps_journals() ? archive.root() / ".calibration" : "") {}

CalibrationStore::~CalibrationStore() {
  for (auto& [path, writer] : writers_) writer.flush();
}

fs::path CalibrationStore::path_for(const Protocol& protocol, FrameKind kind) const {
  return folder_ / fmt::format("{:08x}-{}.journal", calibration_key(protocol.setup()),
                               kind == FrameKind::dark ? "darks" : "flats");
}

void CalibrationStore::restore(Protocol& protocol) {
  if (folder_.empty()) return;
  for (const FrameKind kind : {FrameKind::dark, FrameKind::flat}) {
    const fs::path path = path_for(protocol, kind);
    if (!is_journal(path)) continue;
    try {
      const Journal stored = read_journal(path);
      if (stored.frames.empty()) continue;
      const std::string& key = stored.note.key.empty() ? stored.note.scan : stored.note.key;
      for (const FrameMessage& message : stored.frames) protocol.flat_fields().add(key, calibration_frame(message));
      writers_.try_emplace(path, path, stored.end);
      logging::info("protocol '{}' keeps the {} {} of scan '{}'", protocol.name(), stored.frames.size(),
                    kind == FrameKind::dark ? "darks" : "flats", stored.note.scan);
    } catch (const std::exception& error) {
      logging::error("stored darks or flats are lost: {}", error.what());
    }
  }
}

void CalibrationStore::add(const Protocol& protocol, const FrameMessage& message, const std::string& key,
                           bool begins_set) {
  if (folder_.empty()) return;
  const fs::path path = path_for(protocol, message.kind);
  if (begins_set) {
    writers_.erase(path);
    std::error_code reported_by_the_writer;
    fs::remove(path, reported_by_the_writer);
    mkdir(folder_.c_str(), kScanFolderMode);
    writers_.try_emplace(path, path)
        .first->second.append(journal::record_of(ScanNote{.scan = message.scan, .key = key}));
  }
  journal::Writer& writer = writers_.try_emplace(path, path).first->second;
  if (!writer.fault().empty()) return;  // The frames would pile up in memory.
  writer.append(journal::record_of(message));
  writer.keep_up();
}

std::string CalibrationStore::fault() const {
  for (const auto& [path, writer] : writers_) {
    if (std::string cause = writer.fault(); !cause.empty()) return cause;
  }
  return "";
}

}  // namespace conestream
