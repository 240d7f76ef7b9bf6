#include <tbb/parallel_for.h>

#include <algorithm>
#include <atomic>
#include <memory>

#include "config/config.hpp"
#include "core/error.hpp"
#include "core/setup.hpp"
#include "io/files/atomic_file.hpp"
#include "io/images/image_file.hpp"
#include "pipeline/operators/operators.hpp"
#include "stages/filter/interpolation.hpp"
#include "tools/commands/subcommands.hpp"
#include "tools/object_file.hpp"

namespace conestream {
namespace {

namespace fs = std::filesystem;

struct Options {
  fs::path config, volume, output;
  std::optional<double> water_per_mm;
  std::optional<int> view;
  bool per_mm = false, center = false;
  std::string backend;
};

Volume object_for(const Setup& setup, const Options& options) {
  if (options.per_mm && options.water_per_mm) throw InputError("give --water or --per-mm, not both");
  std::optional<double> water = options.water_per_mm ? options.water_per_mm : setup.volume.water_per_mm;
  if (options.per_mm) water.reset();
  Volume object = read_object(options.volume, water, setup.patient_position,
                              water ? "give --per-mm" : "give --water, which is about 0.02 at 60 keV");
  if (options.center) object.grid.origin = object.grid.origin - object.grid.center();
  return object;
}

/// A few views at a time, so that a scan of any length fits in memory. Returns whether any ray met the object.
bool write_views(Operators& operators, const Volume& object, const Setup& setup, Span views, const fs::path& folder) {
  constexpr std::size_t kPixelsAtOnce = 64 << 20;
  const int columns = setup.detector.columns, rows = setup.detector.rows;
  const int at_once = static_cast<int>(std::max<std::size_t>(kPixelsAtOnce / columns / rows, 1));
  std::atomic<bool> is_met = false;
  for (int first = views.first; first <= views.last; first += at_once) {
    const auto poses = setup.geometry.poses.begin() + first;
    const int count = std::min(at_once, views.last + 1 - first);
    const ProjectionStack stack = operators.make_stack(columns, rows, {poses, poses + count}, Location::host);
    operators.project(object, stack, stack.all_views());
    tbb::parallel_for(0, count, [&](int index) {
      const std::span<const float> pixels(stack.view(index), stack.view_pixels());
      if (std::ranges::any_of(pixels, [](float value) { return value != 0; })) is_met = true;
      write_image(folder / fmt::format("view_{:04}.tif", first + index),
                  Frame{PixelType::float32, columns, rows, {stack.data, pixels.data()}});
    });
  }
  return is_met;
}

void run(const Options& options) {
  const Setup setup = load_config(options.config);
  const Span all{0, setup.geometry.views() - 1}, views = options.view ? Span{*options.view, *options.view} : all;
  if (!all.contains(views.first)) throw InputError("there is no view {}: they are 0 to {}", views.first, all.last);
  check_new_folder(options.output);
  const Volume object = object_for(setup, options);
  Operators operators(choose_backend(options.backend), {setup.gpu.devices.front(), setup.gpu.memory_limit});
  write_new_folder(options.output, [&](const fs::path& folder) {
    if (write_views(operators, operators.to_backend(object), setup, views, folder)) return;
    if (options.center) throw InputError("every ray meets only air");
    const Vec3 center = object.grid.center();
    throw InputError(
        "every ray meets only air; the volume's middle is at ({:.0f}, {:.0f}, {:.0f}) mm, and --center "
        "moves it to the origin",
        center.x, center.y, center.z);
  });
  fmt::print("Wrote {} views of line integrals to {}\n", views.size(), options.output.string());
}

}  // namespace

void add_project(Command program) {
  const auto options = std::make_shared<Options>();
  Command command = program.subcommand("project", "Make radiographs of a volume, as a scanner would see it");
  command.option("CONFIG", &options->config, "The scanner").required();
  command.option("VOLUME", &options->volume, "NIfTI, NRRD, MetaImage, or a DICOM series").required();
  command.option("-o,--output", &options->output, "A new folder, for a float32 TIFF of line integrals a view")
      .required()
      .shown_as("DIR");
  command.option("--view", &options->view, "Only this view, counted from 0").shown_as("N");
  command.option("--center", &options->center, "Move the volume's middle to the origin");
  command
      .option("--water", &options->water_per_mm,
              "The volume is in HU, and water is this; by default volume.water_per_mm")
      .between(1e-6, 1e3)
      .shown_as("PER_MM");
  command.option("--per-mm", &options->per_mm, "The volume is in attenuation per mm, whatever the configuration says");
  command.backend_option(options->backend);
  command.on_run([options] { run(*options); });
}

}  // namespace conestream
