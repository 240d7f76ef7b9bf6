#include <tbb/parallel_for.h>

#include <memory>

#include "config/config.hpp"
#include "core/error.hpp"
#include "core/memory.hpp"
#include "io/frame_source.hpp"
#include "pipeline/service/scan_name.hpp"
#include "stages/frame_check.hpp"
#include "tools/patient_options.hpp"
#include "tools/progress_bar.hpp"
#include "tools/scan_files.hpp"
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
  PatientOptions patient;
  double wait_s = 10;
};

std::string name_after(const fs::path& frames) {
  const fs::path path = fs::canonical(frames);
  const std::string name = fs::is_directory(path) ? path.filename() : path.stem();
  return is_scan_name(name) ? name : "scan";
}

/// Every frame is read and checked before any is sent: half a scan is no use, and a disk would spoil the pace.
template <class Read>
void append_frames(std::vector<FrameMessage>& messages, FrameKind kind, int count, const Read& read) {
  require_host_memory(read(0).bytes() * count, "holding the frames");
  const std::size_t first = messages.size();
  messages.resize(first + count);
  tbb::parallel_for(0, count, [&](int index) {
    messages[first + index] = {.kind = kind, .index = index, .frame = in_wire_type(read(index))};
  });
}

void append_calibration(std::vector<FrameMessage>& messages, FrameKind kind, const fs::path& path, const Setup& setup) {
  const FrameSource source(path);
  append_frames(messages, kind, source.count(), [&](int index) {
    Frame frame = source.read(index);
    try {
      check_frame_size(frame, setup.detector);
    } catch (const InputError& error) {
      throw InputError("{}: {}", source.name(index), error.what());
    }
    return frame;
  });
}

std::vector<FrameMessage> read_scan(const Arguments& arguments, const Setup& setup) {
  std::vector<FrameMessage> messages;
  if (arguments.darks) append_calibration(messages, FrameKind::dark, *arguments.darks, setup);
  if (arguments.flats) append_calibration(messages, FrameKind::flat, *arguments.flats, setup);
  const ScanFiles files(arguments.frames, setup);
  append_frames(messages, FrameKind::projection, files.count(), [&](int view) { return files.read(view); });
  return messages;
}

void send(const Arguments& arguments) {
  if (arguments.scan) check_scan_name(*arguments.scan);
  const Setup setup = load_config(arguments.config);
  StartMessage start{
      .protocol = arguments.protocol, .protocol_hint = setup.protocol, .record = arguments.patient.record()};
  const std::optional<PatientPosition> given = arguments.patient.position();
  if (const auto position = given ? given : setup.patient_position) start.patient_position = name_of(*position);
  std::vector<FrameMessage> messages = read_scan(arguments, setup);
  const std::string& scan = start.scan = arguments.scan.value_or(name_after(arguments.frames));

  FrameSender sender(arguments.endpoint, arguments.wait_s, arguments.frames_per_s);
  const Stopwatch sending;
  sender.send(start);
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
  arguments->patient.add_to(command);
  command.on_run([arguments] { send(*arguments); });
}

}  // namespace conestream
