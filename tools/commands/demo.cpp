#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <future>
#include <memory>
#include <nlohmann/json.hpp>

#include "config/config.hpp"
#include "config/sections.hpp"
#include "core/error.hpp"
#include "core/setup.hpp"
#include "service/archive/result_files.hpp"
#include "simulator/simulator.hpp"
#include "tools/commands/subcommands.hpp"
#include "tools/embedded_file.hpp"
#include "tools/progress_bar.hpp"
#include "tools/service_host.hpp"
#include "tools/stop_signal.hpp"
#include "transport/zmq/scan_sender.hpp"

namespace conestream {
namespace {

namespace fs = std::filesystem;

constexpr const char* kScanName = "demo";
constexpr const char* kPhantom = "spine-screws";
constexpr double kPhotons = 1e6;
constexpr double kWatchedScanSeconds = 12;

struct Arguments {
  std::optional<fs::path> config;
  ServiceOptions service{.listen = "tcp://127.0.0.1:*"};
  std::optional<double> frames_per_s;
  bool stay = false, exit = false;
};

Setup built_in_setup() {
  constexpr const char* kFile = "config/spine.yaml";
  return read_setup(Setting::root_of(kFile, std::string(embedded_file(kFile).value())), "demo");
}

void say(const std::string& line) {
  std::puts(line.c_str());
  std::fflush(stdout);
}

void stream_scan(const Simulator& simulator, const std::string& endpoint, std::optional<double> frames_per_s) {
  const int views = simulator.setup().geometry.views();
  ProgressBar progress("scanning", views);
  ScanSender sender({.endpoint = endpoint, .requests = "off", .frames_per_s = frames_per_s},
                    {.scan = kScanName, .record = {.patient_name = "Spine^Phantom"}},
                    [&](int received) { progress.show(received); });
  for (int view = 0; view < views && !stop_requested(); ++view) {
    sender.send({.index = view, .frame = simulator.frame(view)});
  }
  sender.finish();
}

/// Returns the state once `is_over` holds, or nothing if the user stops the demo first.
std::optional<ServiceState> wait_for(const ScanMonitor& monitor,
                                     const std::function<bool(const ServiceState&)>& is_over) {
  ServiceState state = monitor.state();
  while (!is_over(state)) {
    if (stop_requested()) return std::nullopt;
    state = monitor.wait_for_change(state.sequence, std::chrono::milliseconds(100));
  }
  return state;
}

void say_where(std::string_view name, const fs::path& file) {
  say(fmt::format("{:<9}{}", fmt::format("{}:", name), fs::absolute(file).string()));
}

void say_volume_and_picture(const fs::path& folder) {
  say_where("volume", folder / kVolumeFile);
  say_where("picture", folder / kPictureFile);
}

void report_refinement(const ScanMonitor& monitor, const fs::path& folder) {
  std::optional<ProgressBar> progress(std::in_place, "refining");
  const auto state = wait_for(monitor, [&](const ServiceState& now) {
    if (const auto& running = now.refinement.running) progress->show(running->share, running->step);
    if (!now.refinement.write_error.empty()) throw Error("{}", now.refinement.write_error);
    return !monitor.awaits_refinement(folder.filename());
  });
  progress.reset();
  if (!state) return;
  const nlohmann::ordered_json report = read_report(folder / kRefinedFolder);
  if (!report.is_object() || report.at("status") == name_of(ScanStatus::failed)) {
    throw Error("the scan could not be refined; the log says why");
  }
  say_volume_and_picture(folder / kRefinedFolder);
}

void report_results(const ScanMonitor& monitor, const fs::path& output) {
  const auto state =
      wait_for(monitor, [](const ServiceState& now) { return now.scans_written + now.write_failures > 0; });
  if (!state) return;
  if (state->write_failures > 0) throw Error("the scan could not be written: {}", state->write_error());
  const Findings& findings = state->latest->result.findings;
  if (findings.status() == ScanStatus::failed) throw Error("the scan failed: {}", findings.failure());
  const ScanReport& report = state->latest->report;
  if (!report.refinement_follows) return say_volume_and_picture(output / report.id);
  say_where("quick", output / report.id / kPictureFile);
  report_refinement(monitor, output / report.id);
}

/// The patient is wider than the field, and scatters as behind a grid, so that refinement has work to do.
Simulator simulated_scanner(const Arguments& arguments) {
  Setup setup = arguments.config ? load_config(*arguments.config) : built_in_setup();
  setup.detector.values = Values::intensity;
  setup.patient_position = PatientPosition::hfs;  // As the phantom lies.
  if (!setup.beam.is_stated()) setup.beam = {.kv = {110}, .filtration = {{"Al", 3}, {"Cu", 0.1}}, .scatter = 0.25};
  return {setup, phantom_named(kPhantom, phantom_size_for(setup, kPhantom)), {.photons = kPhotons}};
}

void demo(const Arguments& arguments) {
  const Simulator simulator = simulated_scanner(arguments);
  catch_stop_signals();
  ServiceHost host(arguments.service, {simulator.setup()});

  // Someone at a terminal gets time to watch the scan, and a viewer that stays. A script gets the files at once.
  const bool at_terminal = isatty(STDIN_FILENO) != 0 && isatty(STDOUT_FILENO) != 0;
  const bool watched = host.viewer_url() && !arguments.exit && (arguments.stay || at_terminal);
  std::optional<double> frames_per_s = arguments.frames_per_s;
  if (watched && !frames_per_s) frames_per_s = simulator.setup().geometry.views() / kWatchedScanSeconds;
  if (watched) say(fmt::format("viewer:  {}", *host.viewer_url()));

  std::atomic<bool> ended = false, failed = false;
  auto scanner = std::async(std::launch::async, [&] {
    try {
      stream_scan(simulator, host.endpoint(), frames_per_s);
      report_results(host.monitor(), arguments.service.output);
      if (watched && !stop_requested()) say("The viewer stays open until Ctrl-C.");
      ended = true;
    } catch (...) {
      failed = true;
      throw;
    }
  });
  host.run([&] { return failed || (ended && (!watched || stop_requested())); });
  scanner.get();
}

}  // namespace

void add_demo(Command program) {
  Command command = program.subcommand("demo", "Stream a simulated scan of a spine with screws through the service");
  const auto arguments = std::make_shared<Arguments>();
  command.option("CONFIG", &arguments->config, "The scanner to simulate; by default a small one");
  command.option("--fps", &arguments->frames_per_s, "Frames a second").between(1, 1e6).shown_as("N");
  command.option("--stay", &arguments->stay, "Scan at a real pace and keep the viewer open, as at a terminal");
  command.option("--exit", &arguments->exit, "Scan at full speed and end, even at a terminal");
  arguments->service.add_to(command);
  command.on_run([arguments] { demo(*arguments); });
}

}  // namespace conestream
