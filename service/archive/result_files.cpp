#include "service/archive/result_files.hpp"

#include "core/error.hpp"
#include "core/support/memory.hpp"
#include "io/files/atomic_file.hpp"
#include "service/archive/scan_folders.hpp"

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

void write_report_file(const fs::path& folder, std::string_view text, const fs::path& mark) {
  flush_to_disk(folder);
  write_atomically(folder / kReportFile, [&](const fs::path& staged) {
    write_text_file(staged, text);
    flush_to_disk(staged);
  });
  fs::remove(mark);
  flush_to_disk(folder);
}

}  // namespace conestream
