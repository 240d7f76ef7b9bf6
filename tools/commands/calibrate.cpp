#include <cmath>
#include <memory>

#include "calib/files.hpp"
#include "calib/journals.hpp"
#include "calib/report/reports.hpp"
#include "config/config.hpp"
#include "core/error.hpp"
#include "core/log.hpp"
#include "io/files/atomic_file.hpp"
#include "io/frames/bad_pixel_map.hpp"
#include "io/frames/frame_format.hpp"
#include "io/frames/frame_source.hpp"
#include "stages/frames/frame_check.hpp"
#include "tools/commands/subcommands.hpp"
#include "tools/scan_files.hpp"

namespace conestream {
namespace {

namespace fs = std::filesystem;

struct DetectorOptions {
  fs::path darks, flats, output;
  std::optional<fs::path> afterglow, previous, config;
};

struct ScanOptions {
  fs::path config, frames, output, phantom;
  bool recenter = false;
};

struct WaterOptions {
  fs::path config, output;
  std::vector<fs::path> scans;
  BeamRequest request;
  std::string backend;
};

void publish(const Report& report, const fs::path& page) {
  write_text_file(page, report.html());
  for (const std::string& warning : report.warnings()) logging::warning("{}", warning);
  fmt::print("{}\nReport: {}\n", report.text(), page.string());
}

void publish(const ConfigRewrite& config, const fs::path& path) {
  config.write();
  fmt::print("Configuration: {}\n", path.string());
}

Series open_series(const std::string& name, const fs::path& path, const FrameRequest& request) {
  if (is_journal(path)) return read_journalled_series(name, path, request.kind);
  const auto source = std::make_shared<FrameSource>(path, request);
  return {name, source->count(), [source](int index) { return source->read(index); }};
}

/// The map that was asked for, or else the one about to be replaced if it is of the same detector.
Image<std::uint8_t> earlier_map(const DetectorOptions& options, const Frame& frame) {
  const fs::path path = options.previous.value_or(options.output / "bad_pixels.tif");
  if (!options.previous && !fs::exists(path)) return {};
  Image<std::uint8_t> map = read_bad_pixel_map(path);
  if (map.columns == frame.columns && map.rows == frame.rows) return map;
  if (!options.previous) return {};
  throw InputError("{} has {}x{} pixels, but the frames have {}x{}", path.string(), map.columns, map.rows,
                   frame.columns, frame.rows);
}

/// Flats that lie in an HDF5 scan share it with the keys that its configuration may leave out. Empty for any others.
fs::path scan_beside(const fs::path& flats) {
  return !is_journal(flats) && format_of(flats) == FrameFormat::hdf5 ? flats : fs::path();
}

void run_detector(const DetectorOptions& options) {
  const Setup setup = options.config ? load_config(*options.config, scan_beside(options.flats)) : Setup{};
  const Series darks = open_series("darks", options.darks, request_for(FrameKind::dark, setup));
  const Series flats = open_series("flats", options.flats, request_for(FrameKind::flat, setup));
  const Frame first = darks.frame(0);
  const Image<std::uint8_t> earlier = earlier_map(options, first);
  if (options.config) check_frame_size(first, setup.detector);
  if (setup.detector.values != Values::intensity) throw InputError("darks and flats need detector.values: intensity");
  // With angles, even with none among them, the order of the frames matters.
  FrameRequest in_order = request_for(FrameKind::projection, setup);
  in_order.angles = ViewAngles{};
  in_order.storage.pattern.clear();
  const Series afterglow = options.afterglow ? open_series("afterglow", *options.afterglow, in_order) : Series{};
  const DetectorCalibration panel = calibrate_detector(darks, flats, afterglow);

  const fs::path& folder = options.output;
  make_folder(folder);
  write_flat_field({panel.darks.mean, panel.flats.mean}, panel.bad_pixels(), folder);
  publish(report_on(panel, earlier), folder / "detector.html");
  if (!options.config) return;
  const fs::path path = folder / options.config->filename();
  ConfigRewrite config(*options.config, path);
  use_flat_field(folder, config);
  if (panel.lag) use_lag(panel.lag->terms, config);
  publish(config, path);
}

MeasuredRecording open_scan(const ScanOptions& options, LostViews lost_views = LostViews::left_out) {
  check_writable(options.output);
  if (is_journal(options.frames)) return read_recording(options.frames, load_config(options.config), lost_views);
  const auto setup = std::make_shared<Setup>(load_config(options.config, options.frames));
  const auto files = std::make_shared<ScanFiles>(options.frames, *setup);
  return {{*setup, [setup, files](int view) { return files->read(view); }}};
}

MeasuredRecording open_scan_for_geometry(const ScanOptions& options, LostViews lost_views) {
  MeasuredRecording recording = open_scan(options, lost_views);
  if (recording.has_poses) {
    throw InputError("the frames of {} bring their own poses, which overrule any geometry that this could write",
                     options.frames.string());
  }
  return recording;
}

/// Digits beyond these are noise.
double rounded(double value, int decimals) {
  const double scale = std::pow(10, decimals);
  return std::round(value * scale) / scale;
}

void run_axis(const ScanOptions& options) {
  const RecordedScan scan = open_scan_for_geometry(options, LostViews::left_out).scan;
  const AxisCalibration fit = calibrate_axis(scan);
  ConfigRewrite config(options.config, options.output);
  config.set("geometry", "offset_mm", {rounded(fit.circle.offset_mm[0], 5), fit.circle.offset_mm[1]});
  config.set("geometry", "roll_deg", rounded(fit.circle.roll_deg, 4));
  publish(report_on(fit, scan), beside(options.output, "axis.html"));
  publish(config, options.output);
}

void run_beads(const ScanOptions& options) {
  const std::vector<Bead> beads = read_bead_table(options.phantom);
  const MeasuredRecording recording = open_scan_for_geometry(options, LostViews::blank);
  const RecordedScan& scan = recording.scan;
  const PoseFrame frame = options.recenter ? PoseFrame::orbit : PoseFrame::phantom;
  BeadCalibration fit = calibrate_beads(scan, beads, frame);
  turn_back(fit.geometry, recording.turns_deg);
  ConfigRewrite config(options.config, options.output);
  publish(report_on(fit, scan, beads, frame), beside(options.output, "beads.html"));
  write_poses(fit.geometry, scan.setup.detector.orientation, options.output, config);
  publish(config, options.output);
}

void use_water(const WaterCalibration& fit, ConfigRewrite& config) {
  config.set("volume", "water_per_mm", rounded(fit.water_per_mm, 7));
  if (fit.beam_hardening.empty()) {
    config.remove("corrections", "beam_hardening");
    config.remove("corrections", "beam_hardening_range");
  } else {
    config.set("corrections", "beam_hardening", fit.beam_hardening);
    config.set("corrections", "beam_hardening_range", rounded(fit.thickest_integral, 3));
  }
}

void use_beam(const BeamSettings& beam, ConfigRewrite& config) {
  config.remove("beam", "spectrum");
  if (beam.kv.size() == 1) config.set("beam", "kv", beam.kv.front());
  config.set("beam", "filtration", beam.filtration);
  config.set("beam", "scatter", beam.scatter);
}

void run_water(const WaterOptions& options) {
  std::vector<RecordedScan> scans;
  scans.reserve(options.scans.size());
  for (const fs::path& frames : options.scans) {
    scans.push_back(open_scan({options.config, frames, options.output}).scan);
  }
  ConfigRewrite config(options.config, options.output);
  const fs::path page = beside(options.output, "water.html");
  if (options.request.is_for_beam(scans.front().setup, scans.size())) {
    const BeamCalibration fit = calibrate_beam(scans, options.request, choose_backend(options.backend));
    use_water(fit.water, config);
    use_beam(fit.beam, config);
    publish(report_on(fit), page);
  } else {
    const WaterCalibration fit = calibrate_water(scans.front(), options.request.only_diameter_mm());
    use_water(fit, config);
    publish(report_on(fit), page);
  }
  publish(config, options.output);
}

void add_detector(Command calibrate) {
  const auto options = std::make_shared<DetectorOptions>();
  Command command = calibrate.subcommand("detector", "Average darks and flats, and find the bad pixels");
  command.option("--darks", &options->darks, "Frames without X-rays").required().shown_as("FRAMES");
  command.option("--flats", &options->flats, "Frames with nothing in the beam").required().shown_as("FRAMES");
  command.option("--afterglow", &options->afterglow, "Frames during which the beam goes off, to fit the lag to")
      .shown_as("FRAMES");
  command.option("-o,--output", &options->output, "For dark.tif, flat.tif, bad_pixels.tif and the report")
      .required()
      .shown_as("DIR");
  command.option("--previous", &options->previous, "A map to compare with: a picture or PerkinElmer XML")
      .shown_as("MAP");
  command.option("--config", &options->config, "Also put a copy of this in DIR that uses the results")
      .shown_as("CONFIG");
  command.on_run([options] { run_detector(*options); });
}

void add_output(Command command, fs::path& output) {
  command.option("-o,--output", &output, "The calibrated copy; the report goes beside it")
      .required()
      .shown_as("CONFIG");
}

std::shared_ptr<ScanOptions> add_scan_options(Command command, void (*run)(const ScanOptions&)) {
  auto options = std::make_shared<ScanOptions>();
  command.option("CONFIG", &options->config, "The scanner as it is known so far").required();
  command.option("FRAMES", &options->frames, "The scan: a folder of images, a stack, or a journal").required();
  add_output(command, options->output);
  command.on_run([options, run] { run(*options); });
  return options;
}

void add_water(Command calibrate) {
  const auto options = std::make_shared<WaterOptions>();
  BeamRequest& request = options->request;
  Command command =
      calibrate.subcommand("water", "Fit water_per_mm, beam hardening and, with a kV, the beam to scans of water");
  command.option("CONFIG", &options->config, "The scanner as it is known so far").required();
  command.option("FRAMES", &options->scans, "The scan of a water cylinder. With a kV, one for each size").required();
  add_output(command, options->output);
  command.option("--diameter", &request.diameters_mm, "Of a cylinder wider than the field of view; once for each")
      .between(1, 1e4)
      .shown_as("MM");
  command.option("--kv", &request.kv, "The tube's voltage, in place of beam.kv").shown_as("KV");
  command.option("--scatter", &request.scatter, "The grid's share, if it is not to be fitted; 1 is no grid")
      .shown_as("SHARE");
  command.backend_option(options->backend);
  command.on_run([options] { run_water(*options); });
}

}  // namespace

void add_calibrate(Command program) {
  Command calibrate = program.subcommand("calibrate", "Measure a scanner from its own frames");
  add_detector(calibrate);
  add_scan_options(calibrate.subcommand("axis", "Fit the detector's offset and roll to the scan of any object"),
                   run_axis);
  Command beads = calibrate.subcommand("beads", "Fit a pose for each view to the scan of a bead phantom");
  const auto options = add_scan_options(beads, run_beads);
  beads.option("--phantom", &options->phantom, "A table of x_mm, y_mm, z_mm and diameter_mm")
      .required()
      .shown_as("CSV");
  beads.option("--recenter", &options->recenter, "Give poses about the fitted orbit, not in the phantom's frame");
  add_water(calibrate);
}

}  // namespace conestream
