#include "service/archive/result_files.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>
#include <tuple>

#include "core/error.hpp"
#include "core/support/memory.hpp"
#include "io/files/atomic_file.hpp"
#include "service/archive/scan_folders.hpp"
#include "service/archive/scan_report.hpp"

namespace conestream {

namespace fs = std::filesystem;

void require_space(const fs::path& path, std::size_t bytes) {
  std::error_code unknown;
  if (const std::uintmax_t free = fs::space(path.parent_path(), unknown).available; !unknown && free < bytes) {
    throw Error("cannot write {}: it needs {}, and the disk has {} free", path.string(), format_bytes(bytes),
                format_bytes(free));
  }
}

void flush_all(const fs::path& path) {
  if (fs::is_directory(path)) {
    for (const fs::path& file : fs::directory_iterator(path)) flush_to_disk(file);
  }
  flush_to_disk(path);
}

void replace_text_file(const fs::path& path, std::string_view text) {
  write_atomically(path, [&](const fs::path& staged) {
    write_text_file(staged, text);
    flush_to_disk(staged);
  });
}

void write_report_file(const fs::path& folder, std::string_view text, const fs::path& mark) {
  flush_to_disk(folder);
  replace_text_file(folder / kReportFile, text);
  fs::remove(mark);
  flush_to_disk(folder);
}

void amend_report(const fs::path& folder, const std::function<void(nlohmann::ordered_json&)>& change) {
  const fs::path path = folder / kReportFile;
  auto report = nlohmann::ordered_json::parse(std::ifstream(path), nullptr, false);
  struct stat before{};
  if (!report.is_object() || stat(path.c_str(), &before) != 0) return;
  change(report);
  write_atomically(path, [&](const fs::path& staged) {
    write_text_file(staged, report_text(report));
    fs::last_write_time(staged, fs::last_write_time(path));
    // The command may run as root, and must leave the file to the service. Nobody else can give a file away.
    std::ignore = chown(staged.c_str(), before.st_uid, before.st_gid);
    fs::permissions(staged, fs::status(path).permissions());
    flush_to_disk(staged);
  });
  flush_to_disk(path);
}

/// An attempt that fails only after much writing must leave the disk to the journals most of the time.
std::chrono::steady_clock::time_point time_to_retry(std::chrono::steady_clock::time_point attempt_began) {
  using Clock = std::chrono::steady_clock;
  constexpr Clock::duration kShortestPause = std::chrono::milliseconds(500);
  constexpr int kPausePerAttempt = 4;
  const Clock::time_point now = Clock::now();
  return now + std::max(kShortestPause, kPausePerAttempt * (now - attempt_began));
}

}  // namespace conestream
