#include <tbb/parallel_for.h>

#include <memory>

#include "config/config.hpp"
#include "core/error.hpp"
#include "core/memory.hpp"
#include "io/frame_source.hpp"
#include "pipeline/service/scan_name.hpp"
#include "stages/frame_check.hpp"
#include "tools/progress_bar.hpp"
#include "tools/subcommands.hpp"
#include "transport/frame_sender.hpp"
#include "transport/wire_format.hpp"

namespace conestream {
namespace {

namespace fs = std::filesystem;

struct Arguments {
  fs::path config, frames;
  std::string endpoint = kDefaultEndpoint;
  std::optional<double> frames_per_s;
  std::optional<std::string> scan, protocol;
  std::optional<fs::path> darks, flats;
  double wait_s = 10;
};

std::string name_after(const fs::path& frames) {
  const fs::path path = fs::canonical(frames);
  const std::string name = fs::is_directory(path) ? path.filename() : path.stem();
  return is_scan_name(name) ? name : "scan";
}

/// Reads and checks every frame before any is sent: half a scan is no use, and a disk would spoil the pace.
void read_frames(const fs::path& path, FrameKind kind, const Setup& setup, std::vector<FrameMessage>& messages) {
  const FrameSource source(path);
  if (kind == FrameKind::projection && source.count() != setup.geometry.views()) {
    throw InputError("{} has {} frames, but the geometry has {} views", path.string(), source.count(),
                     setup.geometry.views());
  }
  require_host_memory(source.read(0).bytes() * source.count(), path.string());
  const std::size_t first = messages.size();
  messages.resize(first + source.count());
  tbb::parallel_for(0, source.count(), [&](int index) {
    const Frame frame = in_wire_type(source.read(index));
    try {
      check_frame_size(frame, setup.detector);
      if (kind == FrameKind::projection) check_frame_values(frame, setup.detector.values, setup.detector.flat_field);
    } catch (const InputError& error) {
      throw InputError("{}: {}", source.name(index), error.what());
    }
    messages[first + index] = {.kind = kind, .index = index, .frame = frame};
  });
}

void send(const Arguments& arguments) {
  if (arguments.scan) check_scan_name(*arguments.scan);
  const Setup setup = load_config(arguments.config);
  std::vector<FrameMessage> messages;
  if (arguments.darks) read_frames(*arguments.darks, FrameKind::dark, setup, messages);
  if (arguments.flats) read_frames(*arguments.flats, FrameKind::flat, setup, messages);
  read_frames(arguments.frames, FrameKind::projection, setup, messages);
  const std::string scan = arguments.scan.value_or(name_after(arguments.frames));

  FrameSender sender(arguments.endpoint, arguments.wait_s, arguments.frames_per_s);
  const Stopwatch sending;
  sender.send(StartMessage{.scan = scan, .protocol = arguments.protocol, .protocol_hint = setup.protocol});
  {
    ProgressBar progress("sending", static_cast<int>(messages.size()));
    for (int sent = 0; FrameMessage& message : messages) {
      message.scan = scan;
      sender.send(message);
      progress.show(++sent);
    }
  }
  sender.send(EndMessage{scan});
  sender.finish();
  fmt::print("sent {} frames as scan '{}' in {:.2f} s\n", messages.size(), scan, sending.milliseconds() / 1000);
}

}  // namespace

void add_send(Command program) {
  Command command = program.subcommand("send", "Replay a scan's files to a running service");
  const auto arguments = std::make_shared<Arguments>();
  command.option("CONFIG", &arguments->config, "The configuration to check the frames against").required();
  command.option("FRAMES", &arguments->frames, "A folder of images, or a stack").required();
  command.option("--to", &arguments->endpoint, "The service's ZeroMQ endpoint").shown_as("ENDPOINT");
  command.option("--fps", &arguments->frames_per_s, "Frames a second; by default as fast as the service takes them")
      .between(0.01, 1e6)
      .shown_as("N");
  command.option("--scan", &arguments->scan, "The scan's name; by default that of FRAMES").shown_as("NAME");
  command.option("--protocol", &arguments->protocol, "The service's protocol; by default CONFIG's, or else its first")
      .shown_as("NAME");
  command.option("--darks", &arguments->darks, "Dark frames to send first").shown_as("FRAMES");
  command.option("--flats", &arguments->flats, "Flat frames to send first").shown_as("FRAMES");
  command.option("--wait", &arguments->wait_s, "How long to wait for the service to answer")
      .between(0.1, 86'400)
      .shown_as("SECONDS");
  command.on_run([arguments] { send(*arguments); });
}

}  // namespace conestream
