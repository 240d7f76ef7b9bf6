#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <future>
#include <memory>

#include "config/config.hpp"
#include "config/sections.hpp"
#include "core/error.hpp"
#include "core/setup.hpp"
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
constexpr double kWatchedScanSeconds = 12;

struct Arguments {
  std::optional<fs::path> config;
  ServiceOptions service{.listen = "tcp://127.0.0.1:*"};
  std::optional<double> frames_per_s;
  bool stay = false, exit = false;
};

Setup built_in_setup() {
  constexpr const char* kFile = "config/demo.yaml";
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
                    {.scan = kScanName, .record = {.patient_name = "Chest^Phantom"}},
                    [&](int received) { progress.show(received); });
  for (int view = 0; view < views && !stop_requested(); ++view) {
    sender.send({.index = view, .frame = simulator.frame(view)});
  }
  sender.finish();
}

void report_result(const ScanMonitor& monitor, const fs::path& output) {
  ServiceState state = monitor.state();
  while (state.scans_written + state.write_failures == 0) {
    if (stop_requested()) return;
    state = monitor.wait_for_change(state.sequence, std::chrono::milliseconds(100));
  }
  const ScanReport& report = state.latest->report;
  if (state.write_failures > 0) throw Error("the scan could not be written: {}", state.write_error());
  const Findings& findings = state.latest->result.findings;
  if (findings.status() == ScanStatus::failed) throw Error("the scan failed: {}", findings.failure());
  const fs::path volume = fs::absolute(output / report.id / kVolumeFile);
  say(fmt::format("volume:  {}\npicture: {}", volume.string(), fs::path(volume).replace_extension(".png").string()));
}

void demo(const Arguments& arguments) {
  Setup setup = arguments.config ? load_config(*arguments.config) : built_in_setup();
  setup.detector.values = Values::intensity;
  setup.patient_position = PatientPosition::hfs;  // As the phantom lies.
  const Simulator simulator(setup, chest(phantom_size_for(setup)));
  catch_stop_signals();
  ServiceHost host(arguments.service, {simulator.setup()});

  // Someone at a terminal gets time to watch the scan, and a viewer that stays. A script gets the files at once.
  const bool at_terminal = isatty(STDIN_FILENO) != 0 && isatty(STDOUT_FILENO) != 0;
  const bool watched = host.viewer_url() && !arguments.exit && (arguments.stay || at_terminal);
  std::optional<double> frames_per_s = arguments.frames_per_s;
  if (watched && !frames_per_s) frames_per_s = setup.geometry.views() / kWatchedScanSeconds;
  if (watched) say(fmt::format("viewer:  {}", *host.viewer_url()));

  std::atomic<bool> ended = false, failed = false;
  auto scanner = std::async(std::launch::async, [&] {
    try {
      stream_scan(simulator, host.endpoint(), frames_per_s);
      report_result(host.monitor(), arguments.service.output);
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
  Command command = program.subcommand("demo", "Stream a simulated chest scan through the service");
  const auto arguments = std::make_shared<Arguments>();
  command.option("CONFIG", &arguments->config, "The scanner to simulate; by default a small one");
  command.option("--fps", &arguments->frames_per_s, "Frames a second").between(1, 1e6).shown_as("N");
  command.option("--stay", &arguments->stay, "Scan at a real pace and keep the viewer open, as at a terminal");
  command.option("--exit", &arguments->exit, "Scan at full speed and end, even at a terminal");
  arguments->service.add_to(command);
  command.on_run([arguments] { demo(*arguments); });
}

}  // namespace conestream
