#include <fmt/format.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include "calib/files.hpp"
#include "config/config.hpp"
#include "core/error.hpp"
#include "io/files/atomic_file.hpp"
#include "io/images/image_file.hpp"
#include "simulator/lagging_panel.hpp"
#include "simulator/simulator.hpp"
#include "tools/commands/subcommands.hpp"
#include "tools/phantom_options.hpp"

namespace conestream {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kRecord = "simulation.txt", kConfig = "scanner.yaml";
constexpr std::string_view kOutputs[] = {"frames",
                                         "darks",
                                         "flats",
                                         "afterglow",
                                         "dark.tif",
                                         "flat.tif",
                                         "bad_pixels.tif",
                                         "beads.csv",
                                         "implants.csv",
                                         "truth.nii",
                                         "doses.txt",
                                         kConfig,
                                         "scanner.vectors.txt",
                                         "scanner.angles.txt"};

struct Options {
  fs::path config, output;
  PhantomOptions phantom;
  double offset_mm = 0, roll_deg = 0, sway_mm = 0, lag = 0;
  Exposure exposure;
  double blades = 0;
  std::string breakdown = "none", backend;
  bool no_defects = false;
  int series = 0, seed = 1;
};

/// Measured data must never be taken for an earlier simulation and replaced.
void clear_folder(const fs::path& folder) {
  make_folder(folder);
  const bool simulated = fs::exists(folder / kRecord);
  for (const std::string_view name : kOutputs) {
    if (simulated) fs::remove_all(folder / name);
    if (fs::exists(folder / name))
      throw InputError("{} exists and was not simulated: choose another folder", (folder / name).string());
  }
}

/// The scanner with the lag and the flaws of geometry that the options ask for, which also go into the configuration.
Setup true_scanner(Setup setup, const Options& options, ConfigRewrite& config) {
  if (options.offset_mm != 0 || options.roll_deg != 0) {
    if (!setup.geometry.circle) throw InputError("--offset and --roll need a circular geometry, not a pose file");
    Circle circle = *setup.geometry.circle;
    config.set("geometry", "offset_mm", {circle.offset_mm[0] += options.offset_mm, circle.offset_mm[1]});
    config.set("geometry", "roll_deg", circle.roll_deg += options.roll_deg);
    setup.geometry = circular_geometry(circle, setup.geometry.angles_deg, setup.detector);
  }
  if (options.lag > 0 && setup.detector.values != Values::intensity)
    throw InputError("--lag needs detector.values: intensity");
  setup.detector.lag = options.lag > 0 ? typical_lag(options.lag) : std::vector<LagTerm>();
  if (options.sway_mm > 0) setup.geometry = with_sway(setup.geometry, options.sway_mm);
  return setup;
}

bool varies_dose(const Exposure& exposure) { return exposure.dose != 1 || exposure.exposure_control > 0; }

Exposure exposure_for(const Options& options, const Setup& setup) {
  const Detector& detector = setup.detector;
  Exposure exposure = options.exposure;
  if (setup.beam.is_stated() && exposure.polychromatic)
    throw InputError("--spectrum contradicts the configuration's beam");
  if (setup.beam.is_stated() && setup.beam.scatter > 0) exposure.backend = choose_backend(options.backend);
  exposure.seed = options.seed;
  if (!options.no_defects) exposure.defects = typical_defects(detector.columns, detector.rows, exposure.seed);
  Collimator& collimator = exposure.collimator;
  collimator.left = collimator.right = collimator.top = collimator.bottom = options.blades;
  const std::vector<std::string> breakdowns = breakdown_names();
  exposure.breakdown = static_cast<Breakdown>(std::ranges::find(breakdowns, options.breakdown) - breakdowns.begin());
  const bool has_flaws = exposure.polychromatic || exposure.flicker > 0 || varies_dose(exposure) ||
                         options.blades > 0 || collimator.iris > 0 || exposure.full_scale != Exposure{}.full_scale ||
                         exposure.breakdown != Breakdown::none;
  if (detector.values == Values::line_integrals && (options.series > 0 || has_flaws)) {
    throw InputError(
        "--series, --spectrum and the flaws of tube and panel need detector.values: intensity; line integrals are "
        "simulated exactly");
  }
  return exposure;
}

void write_series(const fs::path& folder, std::string_view stem, int count, const std::function<Frame(int)>& frame) {
  if (count > 0) make_folder(folder);
  tbb::parallel_for(0, count,
                    [&](int index) { write_image(folder / fmt::format("{}_{:04}.tif", stem, index), frame(index)); });
}

/// A lagging panel's frame depends on all those before it, so these are made in turn.
void write_with_lag(const fs::path& folder, std::string_view stem, int count, const Detector& detector,
                    const std::function<Frame(int)>& prompt) {
  if (count > 0) make_folder(folder);
  LaggingPanel panel(detector);
  for (int index = 0; index < count; ++index) {
    write_image(folder / fmt::format("{}_{:04}.tif", stem, index), panel.read(prompt(index)));
  }
}

void write_views(const Simulator& simulator, const Options& options) {
  const Setup& setup = simulator.setup();
  const auto frame = [&](int view) { return simulator.frame(view); };
  if (options.lag == 0) return write_series(options.output / "frames", "view", setup.geometry.views(), frame);
  write_with_lag(options.output / "frames", "view", setup.geometry.views(), setup.detector, frame);
  const auto flash = [&](int index) {
    return index > 0 && index < options.series ? simulator.flat(options.series + index)
                                               : simulator.dark(options.series + index);
  };
  write_with_lag(options.output / "afterglow", "frame", 3 * options.series, setup.detector, flash);
}

/// With a stated beam they are what a flawless panel measures, hardening and scatter included.
Image<float> noiseless_integrals(const Simulator& simulator, int view) {
  if (!simulator.setup().beam.is_stated()) return simulator.line_integrals(view);
  Image<float> integrals = simulator.signal(view);
  for (float& value : integrals.pixels) value = -std::log(std::max(value, 1e-30F));
  return integrals;
}

void write_raw_scan(const Simulator& simulator, const Options& options, ConfigRewrite& config) {
  const Setup& setup = simulator.setup();
  const Detector& detector = setup.detector;
  const fs::path& folder = options.output;
  write_views(simulator, options);
  write_series(folder / "darks", "dark", options.series, [&](int index) { return simulator.dark(index); });
  write_series(folder / "flats", "flat", options.series, [&](int index) { return simulator.flat(index); });
  write_flat_field(
      detector.flat_field,
      detector.bad_pixels.empty() ? Image<std::uint8_t>(detector.columns, detector.rows) : detector.bad_pixels, folder);
  use_flat_field(folder, config);
  use_lag(detector.lag, config);
  config.remove("detector", "doses");
  if (!varies_dose(options.exposure)) return;
  std::string doses;
  for (int view = 0; view < setup.geometry.views(); ++view) doses += fmt::format("{:.6g}\n", simulator.dose(view));
  write_text_file(folder / "doses.txt", doses);
  config.set_path("detector", "doses", folder / "doses.txt");
  config.set("detector", "flat_dose", 1);
}

void run(const Options& options) {
  const fs::path &folder = options.output, config_path = folder / kConfig;
  if (std::error_code ignored; fs::equivalent(fs::absolute(options.config).parent_path(), folder, ignored)) {
    throw InputError("{} holds the configuration, whose files could be replaced: choose another folder",
                     folder.string());
  }
  const Setup given = load_config(options.config);
  ConfigRewrite config(options.config, config_path);
  const PlacedPhantom placed = options.phantom.place_in(given);
  const Simulator simulator(true_scanner(given, options, config), placed.phantom, exposure_for(options, given));
  const Geometry& geometry = simulator.setup().geometry;

  clear_folder(folder);
  const std::string summary = fmt::format("Simulated {} views of the {} phantom, {:.4g} mm wide, with seed {}.\n",
                                          geometry.views(), options.phantom.name, placed.size_mm, options.seed);
  write_text_file(folder / kRecord, summary);
  if (const std::vector<double>& curve = simulator.setup().corrections.beam_hardening; !curve.empty()) {
    config.set("corrections", "beam_hardening", curve);
  } else if (!given.corrections.beam_hardening.empty()) {
    config.remove("corrections", "beam_hardening");
  }
  config.remove("corrections", "beam_hardening_range");
  if (given.volume.water_per_mm) config.set("volume", "water_per_mm", kWaterPerMm);
  if (given.detector.values == Values::intensity) {
    write_raw_scan(simulator, options, config);
  } else {
    write_series(folder / "frames", "view", geometry.views(),
                 [&](int view) { return to_frame(noiseless_integrals(simulator, view)); });
  }
  options.phantom.write_truth(placed, given, folder);
  if (options.sway_mm > 0) write_poses(geometry, given.detector.orientation, config_path, config);
  config.write();
  fmt::print("{}Frames: {}\nConfiguration: {}\n", summary, (folder / "frames").string(), config_path.string());
}

}  // namespace

void add_simulate(Command program) {
  const auto options = std::make_shared<Options>();
  Exposure& exposure = options->exposure;
  Command command =
      program.subcommand("simulate", "Make a raw scan of a phantom, and a configuration that reconstructs it");
  command.option("CONFIG", &options->config, "The scanner").required();
  command.option("-o,--output", &options->output, "For the frames and all that goes with them")
      .required()
      .shown_as("DIR");
  options->phantom.add_to(command);
  command.option("--photons", &exposure.photons, "A pixel in air, each frame; 0 for no photon noise")
      .between(0, 1e12)
      .shown_as("N");
  command.option("--spectrum", &exposure.polychromatic, "Use a broad spectrum, which hardens");
  command.option("--flicker", &exposure.flicker, "Vary the dose by this share, rms").between(0, 0.1).shown_as("SHARE");
  command.option("--dose", &exposure.dose, "Of the scan, where the flat's is 1").between(1e-3, 1e3).shown_as("FACTOR");
  command
      .option("--exposure-control", &exposure.exposure_control, "Raise and lower the dose by this share, twice a turn")
      .between(0, 0.95)
      .shown_as("SHARE");
  command.option("--full-scale", &exposure.full_scale, "The reading at which the panel saturates")
      .between(2000, 65'535)
      .shown_as("COUNTS");
  command.option("--blades", &options->blades, "Shade this share of the panel from each side")
      .between(0, 0.45)
      .shown_as("SHARE");
  command.option("--iris", &exposure.collimator.iris, "Leave open a circle as wide as this share of the panel")
      .between(0, 10)
      .shown_as("SHARE");
  command.option("--collimated-flat", &exposure.collimator.is_in_flat, "Take the flat through the blades and the iris");
  command.option("--breakdown", &options->breakdown, "Spoil the frames").one_of(breakdown_names()).shown_as("");
  command.option("--lag", &options->lag, "Release this share of each frame's signal in later frames")
      .between(0, 0.3)
      .shown_as("SHARE");
  command.option("--no-defects", &options->no_defects, "Leave out bad pixels, clusters and lines");
  command.option("--offset", &options->offset_mm, "Add to the detector's offset along u")
      .between(-1e3, 1e3)
      .shown_as("MM");
  command.option("--roll", &options->roll_deg, "Add to the detector's roll").between(-45, 45).shown_as("DEG");
  command.option("--sway", &options->sway_mm, "Let source and detector sway like a C-arm's")
      .between(0, 100)
      .shown_as("MM");
  command.option("--motion", &exposure.motion_mm, "Move the patient by this much, and turn by as many degrees")
      .between(0, 30)
      .shown_as("MM");
  command.option("--series", &options->series, "Also write this many darks and flats").between(0, 9999).shown_as("N");
  command.option("--seed", &options->seed, "Of the panel and the noise").shown_as("N");
  command.backend_option(options->backend);
  command.on_run([options] { run(*options); });
}

}  // namespace conestream
