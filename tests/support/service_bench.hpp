#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "io/volumes/volume_file.hpp"
#include "service/archive/scan_name.hpp"
#include "service/scan_service.hpp"
#include "simulator/simulator.hpp"

namespace conestream::test {

constexpr int kViews = 60;

/// A scanner small enough to make a scan in milliseconds. It has no flat.
inline Setup tiny_setup(std::string protocol = "tiny", double step_deg = 360.0 / kViews) {
  Setup setup{.protocol = std::move(protocol), .detector = {.columns = 48, .rows = 32, .pixel_mm = {3, 3}}};
  setup.geometry = circular_geometry({500, 750}, even_angles(kViews, 0, step_deg), setup.detector);
  setup.volume.grid = Grid::centered({32, 32, 20}, {2.5, 2.5, 2.5});
  return setup;
}

constexpr int kFewViews = 36;

/// A still smaller one, for tests that make thousands of scans.
inline Setup minute_setup() {
  Setup setup{.protocol = "minute", .detector = {.columns = 24, .rows = 8, .pixel_mm = {6, 6}}};
  setup.geometry = circular_geometry({500, 750}, even_angles(kFewViews, 0, 360.0 / kFewViews), setup.detector);
  setup.volume.grid = Grid::centered({12, 12, 4}, {6, 6, 6});
  return setup;
}

/// A ball of water with a dense bead off its centre.
inline Simulator tiny_scanner(double water_per_mm = kWaterPerMm, const Setup& setup = tiny_setup()) {
  Phantom phantom;
  phantom.add(Shape::sphere({}, 24, water_per_mm)).add(Shape::sphere({10, 5, 0}, 7, 2 * water_per_mm));
  return {setup, phantom};
}

inline const Simulator& water() {
  static const Simulator scanner = tiny_scanner();
  return scanner;
}

inline const Simulator& denser() {
  static const Simulator scanner = tiny_scanner(0.03);
  return scanner;
}

constexpr float kRounding = 4e-5;  // 2 HU.

/// NaN if either has one.
inline float largest_difference(const Volume& a, const Volume& b) {
  float largest = 0;
  for (std::size_t at = 0; at < a.grid.voxel_count(); ++at) {
    const float difference = std::abs(a.voxels<float>()[at] - b.voxels<float>()[at]);
    if (std::isnan(difference)) return difference;
    largest = std::max(largest, difference);
  }
  return largest;
}

/// In memory where it can be, since journals are flushed all the time.
struct TemporaryFolder {
  static std::string parent() { return access("/dev/shm", W_OK) == 0 ? "/dev/shm/" : ::testing::TempDir(); }

  std::filesystem::path path = mkdtemp((parent() + "conestream-XXXXXX").data());
  ~TemporaryFolder() { std::filesystem::remove_all(path); }
};

/// The journal of a scan that has not ended, or an empty path.
inline std::filesystem::path open_journal(const std::filesystem::path& root) {
  for (const std::filesystem::path& folder : std::filesystem::directory_iterator(root)) {
    if (folder.filename().string().starts_with(".open-")) return folder / ScanJournal::kUnfinishedFile;
  }
  return {};
}

struct BenchSettings {
  BackendKind backend = BackendKind::cpu;
  ReconstructorMaker make = make_live_reconstructor;
  std::shared_ptr<TemporaryFolder> folder = std::make_shared<TemporaryFolder>();
  RefineMaker refiner = make_refine;
  ArchiveSettings archive;
};

/// A service in a temporary folder, and a scanner's ways of talking to it. Its end is a crash: it finishes no scan.
class ServiceBench {
 public:
  explicit ServiceBench(std::vector<Setup> setups, const BenchSettings& settings = {})
      : folder_(settings.folder),
        archive(folder_->path, monitor, settings.archive),
        service(std::move(setups), settings.backend, archive, monitor, {}, settings.make, settings.refiner) {
    service.recover();
  }

  void start(const std::string& scan, std::optional<std::string> protocol = {}) {
    service.receive(StartMessage{scan, std::move(protocol)});
  }
  void end(const std::string& scan) { service.receive(EndMessage{scan}); }

  /// The views from `first` up to but without `last`.
  void views(const std::string& scan, const Simulator& scanner, int first = 0, int last = kViews) {
    for (int view = first; view < last; ++view) {
      service.receive(FrameMessage{.scan = scan, .index = view, .frame = scanner.frame(view)});
    }
  }

  void calibration(const std::string& scan, const Simulator& scanner) {
    for (int index = 0; index < 3; ++index) {
      service.receive(FrameMessage{scan, FrameKind::dark, index, scanner.dark(index)});
      service.receive(FrameMessage{scan, FrameKind::flat, index, scanner.flat(index)});
    }
  }

  /// The ids of all scans, once the finished ones are written.
  std::vector<std::string> ids() const {
    wait_for_files();
    std::vector<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(folder_->path)) {
      if (is_scan_id(entry.path().filename().string())) names.push_back(entry.path().filename());
    }
    std::ranges::sort(names);
    return names;
  }

  nlohmann::json report(const std::string& id) const {
    wait_for_files();
    return nlohmann::json::parse(std::ifstream(folder_->path / id / kReportFile));
  }

  Volume volume(const std::string& id) const {
    wait_for_files();
    return read_volume(folder_->path / id / kVolumeFile);
  }

  void wait_for_journal(const std::string& scan) const {
    const Stopwatch waiting;
    for (auto held = monitor.holding(scan); held.value().journalled != held->received; held = monitor.holding(scan)) {
      ASSERT_LT(waiting.milliseconds(), 20'000) << scan;
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
  }

  /// For what has no views to wait for.
  void wait_for_open_journal(const std::function<bool(const Journal&)>& done) const {
    while (!is_journal(open_journal(folder_->path)) || !done(read_journal(open_journal(folder_->path)))) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }

  /// Until every finished scan is written, or has failed to be.
  void wait_for_files() const {
    for (ServiceState state = monitor.state(); state.has_untried_writes();) {
      state = monitor.wait_for_change(state.sequence, std::chrono::seconds(1));
    }
  }

 private:
  std::shared_ptr<TemporaryFolder> folder_;

 public:
  ScanMonitor monitor;
  ScanArchive archive;
  ScanService service;
};

inline Volume undisturbed(const Simulator& scanner) {
  ServiceBench bench({scanner.setup()});
  bench.views("a", scanner);
  return bench.volume("a");
}

}  // namespace conestream::test
