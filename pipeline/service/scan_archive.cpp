#include "pipeline/service/scan_archive.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "core/error.hpp"
#include "core/log.hpp"
#include "io/atomic_file.hpp"
#include "io/dicom_export.hpp"
#include "io/file.hpp"
#include "io/image_file.hpp"
#include "io/slice_picture.hpp"
#include "io/volume_file.hpp"
#include "pipeline/service/scan_name.hpp"

namespace conestream {
namespace {

namespace fs = std::filesystem;

constexpr int kBacklog = 2;
constexpr mode_t kOwnerAndGroup = 0750;

std::string text_of(std::optional<double> number) { return number ? fmt::format("{}", *number) : ""; }

/// In the form that `reconstruct` and `send` read, so that the exposure was not for nothing.
void write_raw_frames(const fs::path& folder, const FinishedScan& scan) {
  fs::create_directory(folder / "frames");
  std::string table = "view,angle_deg,dose\n";
  for (const FrameMessage& message : scan.frames) {
    write_image(folder / "frames" / fmt::format("view_{:05}.tif", message.index), message.frame);
    table += fmt::format("{},{},{}\n", message.index, text_of(message.angle_deg), text_of(message.dose));
  }
  write_text_file(folder / "frames.csv", table);
  if (!scan.flat_field->dark.empty()) write_image(folder / "dark.tif", to_frame(scan.flat_field->dark));
  if (!scan.flat_field->flat.empty()) write_image(folder / "flat.tif", to_frame(scan.flat_field->flat));
}

void write_dicom(const fs::path& folder, const FinishedScan& scan) {
  const ScanReport& report = scan.report;
  if (!report.patient.position) {
    throw InputError("DICOM needs patient_position, in the start message or the configuration");
  }
  const std::string description = (report.status == ScanStatus::degraded ? "DEGRADED " : "") + report.id;
  write_dicom_series(folder, scan.volume, {*report.patient.position, report.patient.record, description});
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

ScanArchive::ScanArchive(fs::path root, ScanMonitor& monitor, bool with_dicom)
    : root_(std::move(root)), monitor_(monitor), with_dicom_(with_dicom) {
  std::error_code error;
  fs::create_directories(root_, error);
  if (error || access(root_.c_str(), W_OK | X_OK) != 0) {
    throw InputError("cannot write scans to {}: {}", root_.string(), error ? error.message() : system_cause());
  }
  backlog_.set_capacity(kBacklog);
  writer_ = std::jthread([this] { write_backlog(); });
}

ScanArchive::~ScanArchive() { backlog_.push(nullptr); }

void ScanArchive::claim_folder(ScanReport& report) const {
  std::error_code reported_below;
  fs::create_directories(root_, reported_below);
  for (int use = 1;; ++use) {
    report.id = scan_id(report.scan, use);
    if (mkdir((root_ / report.id).c_str(), kOwnerAndGroup) == 0) return;
    if (errno != EEXIST) break;
  }
  const std::string cause = system_cause();
  report.write_errors.push_back(fmt::format("cannot make {}: {}", (root_ / report.id).string(), cause));
}

void ScanArchive::write(FinishedScan scan) {
  scan.resident = {};  // A slow disk must not tie up the GPU's memory.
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
    });
  }
}

void ScanArchive::write_files(FinishedScan& scan) const {
  ScanReport& report = scan.report;
  const fs::path folder = root_ / report.id, volume_path = folder / kVolumeFile;
  if (!scan.frames.empty())
    attempt(report, [&] { write_raw_frames(folder, scan), report.files.emplace_back("frames"); });
  if (scan.volume.data) {
    if (attempt(report, [&] { write_volume(volume_path, scan.volume); })) {
      report.files.emplace_back(kVolumeFile);
      report.last_frame_file_ms = scan.since_last_frame.milliseconds();
    } else {
      report.status = ScanStatus::failed;
      report.failure = "the volume could not be written: " + report.write_errors.back();
    }
    attempt(report, [&] { report.files.push_back(write_slice_picture(volume_path, scan.volume).filename()); });
  }
  // DICOM travels on without the report, so a volume that is known to be wrong does not become a series.
  if (with_dicom_ && report.status != ScanStatus::failed) {
    attempt(report, [&] { write_dicom(folder / "dicom", scan), report.files.emplace_back("dicom"); });
  }
  attempt(report, [&] {
    write_text_file(folder / kReportFile, to_json_text(report));
    // Whoever waits for the report need not also wait for the disk.
    for (const std::string& name : report.files) flush_to_disk(folder / name);
    flush_to_disk(folder / kReportFile);
  });
}

}  // namespace conestream
