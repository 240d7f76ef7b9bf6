#include "service/archive/scan_archive.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "core/error.hpp"
#include "core/log.hpp"
#include "core/support/memory.hpp"
#include "io/dicom/dicom_export.hpp"
#include "io/files/atomic_file.hpp"
#include "io/files/file.hpp"
#include "io/volumes/slice_picture.hpp"
#include "io/volumes/volume_file.hpp"
#include "service/archive/scan_name.hpp"

namespace conestream {
namespace {

namespace fs = std::filesystem;

constexpr int kBacklog = 2;
constexpr std::size_t kSpareBytes = 16 << 20;  // For the report, the picture and the journal's settings.

/// Makes the folder if it is missing. Empty if scans can be written there.
std::string why_unwritable(const fs::path& root) {
  std::error_code error;
  fs::create_directories(root, error);
  if (!error && access(root.c_str(), W_OK | X_OK) == 0) return "";
  return fmt::format("cannot write scans to {}: {}", root.string(), error ? error.message() : system_cause());
}

/// Held until the process ends, however it does.
std::shared_ptr<void> lock_folder(const fs::path& folder) {
  const int file = open(folder.c_str(), O_RDONLY | O_CLOEXEC);
  std::shared_ptr<void> lock(nullptr, [file](void*) { close(file); });
  if (flock(file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw InputError("another service is writing scans to {}", folder.string());
  }
  return lock;
}

/// A report says that everything beside it is on the disk, so it comes last, and whole.
void write_report(const fs::path& folder, const FinishedScan& scan) {
  write_atomically(folder / kReportFile, [&](const fs::path& staged) {
    write_text_file(staged, to_json_text(scan));
    flush_to_disk(staged);
  });
  fs::remove(folder / kUnreportedMark);
  flush_to_disk(folder);
}

void flush_all(const fs::path& path) {
  if (fs::is_directory(path)) {
    for (const fs::path& file : fs::directory_iterator(path)) flush_to_disk(file);
  }
  flush_to_disk(path);
}

void write_and_flush_volume(const fs::path& path, FinishedScan& scan) {
  write_volume(path, scan.result.host);
  scan.report.last_frame_file_ms = scan.since_last_frame.milliseconds();
  flush_to_disk(path);
}

/// Notes a failure in the report, and returns whether there was none.
bool attempt(ScanReport& report, const std::function<void()>& write) {
  try {
    write();
    return true;
  } catch (const std::exception& error) {
    report.write_errors.emplace_back(error.what());
    return false;
  }
}

}  // namespace

ScanArchive::ScanArchive(fs::path root, ScanMonitor& monitor, ArchiveSettings settings)
    : root_(std::move(root)), monitor_(monitor), settings_(settings) {
  if (const std::string cause = why_unwritable(root_); !cause.empty()) throw InputError("{}", cause);
  if (settings_.journal) lock_ = lock_folder(root_);
  backlog_.set_capacity(kBacklog);
  writer_ = std::jthread([this] { write_backlog(); });
}

ScanArchive::~ScanArchive() { backlog_.push(nullptr); }

std::string ScanArchive::why_no_room_for(const Setup& setup) const {
  if (std::string cause = why_unwritable(root_); !cause.empty()) return cause;
  std::error_code error;
  const std::uintmax_t free = fs::space(root_, error).available;
  if (error) return fmt::format("cannot tell the free space in {}: {}", root_.string(), error.message());
  // The frames' type is not known until they come, so they count as the widest. DICOM has two bytes a voxel.
  const std::size_t frames =
      sizeof(float) * setup.detector.columns * setup.detector.rows * (setup.geometry.views() + 4);
  const std::size_t volume = Volume{setup.volume.grid}.bytes();
  const std::size_t need = (settings_.journal ? frames : 0) + volume + (settings_.dicom ? volume / 2 : 0) + kSpareBytes;
  if (free >= need) return "";
  return fmt::format("too little disk space: a scan of protocol '{}' may take {}, and {} has {} free", setup.protocol,
                     format_bytes(need), root_.string(), format_bytes(free));
}

std::shared_ptr<ScanJournal> ScanArchive::new_journal() const {
  return settings_.journal ? std::make_shared<ScanJournal>(new_open_folder(root_)) : std::make_shared<ScanJournal>();
}

std::string ScanArchive::free_id(const std::string& name) const {
  std::error_code ignored;
  int use = 1;
  while (fs::exists(fs::symlink_status(root_ / scan_id(name, use), ignored))) ++use;
  return scan_id(name, use);
}

void ScanArchive::make_folder(const FinishedScan& scan) const {
  const fs::path folder = root_ / scan.report.id;
  std::error_code reported_below;
  fs::create_directories(root_, reported_below);
  // A rename fails rather than replace a folder with anything in it.
  if (scan.journal && scan.journal->writes() && rename(scan.journal->folder().c_str(), folder.c_str()) == 0) return;
  if (mkdir(folder.c_str(), kScanFolderMode) != 0) throw Error("cannot make {}: {}", folder.string(), system_cause());
}

void ScanArchive::write(FinishedScan scan) {
  attempt(scan.report, [&] { make_folder(scan); });
  scan.result.resident = {};  // A slow disk must not tie up the GPU's memory.
  backlog_.push(std::make_shared<FinishedScan>(std::move(scan)));
}

void ScanArchive::write_backlog() {
  while (true) {
    std::shared_ptr<FinishedScan> scan;
    backlog_.pop(scan);
    if (!scan) return;
    const ScanReport& report = scan->report;
    if (report.write_errors.empty()) write_files(*scan);
    for (const std::string& cause : report.write_errors) logging::error("writing scan '{}': {}", report.id, cause);
    if (report.write_errors.empty()) logging::info("wrote {}", (root_ / report.id).string());
    monitor_.update([&](ServiceState& state) {
      ++(report.write_errors.empty() ? state.scans_written : state.write_failures);
      state.write_error = report.write_errors.empty() ? "" : report.write_errors.front();
      state.write_error_token = report.token.value_or("");
    });
  }
}

void ScanArchive::write_files(FinishedScan& scan) const {
  ScanReport& report = scan.report;
  const fs::path folder = root_ / report.id, volume_path = folder / kVolumeFile;
  if (scan.result.host.data) {
    if (attempt(report, [&] { write_and_flush_volume(volume_path, scan); })) {
      report.files.emplace_back(kVolumeFile);
    } else {
      scan.result.findings.add(Severity::failed, "unwritten",
                               "the volume could not be written: " + report.write_errors.back());
    }
    attempt(report, [&] { report.files.push_back(write_slice_picture(volume_path, scan.result.host).filename()); });
  }
  // DICOM travels on without the report, so a volume that is known to be wrong does not become a series.
  if (settings_.dicom && scan.result.is_fit_to_send()) {
    attempt(report, [&] { write_dicom_series(folder / "dicom", scan.result), report.files.emplace_back("dicom"); });
  }
  if (scan.journal && scan.journal->writes()) {
    attempt(report, [&] { scan.journal->seal(folder), report.files.emplace_back(ScanJournal::kFile); });
  }
  for (const std::string& name : report.files) {
    if (name != kVolumeFile) attempt(report, [&] { flush_all(folder / name); });
  }
  attempt(report, [&] { write_report(folder, scan); });
}

}  // namespace conestream
