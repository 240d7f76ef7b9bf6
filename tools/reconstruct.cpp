#include <future>
#include <memory>

#include "config/config.hpp"
#include "core/error.hpp"
#include "core/log.hpp"
#include "io/slice_picture.hpp"
#include "io/volume_file.hpp"
#include "pipeline/reconstructor.hpp"
#include "pipeline/stage_dump.hpp"
#include "tools/progress_bar.hpp"
#include "tools/scan_files.hpp"
#include "tools/subcommands.hpp"

namespace conestream {
namespace {

struct Arguments {
  std::filesystem::path config, frames, output;
  std::string backend;
  std::optional<std::filesystem::path> dump_folder;
  std::optional<int> dump_view;
};

Reconstruction run(Reconstructor& reconstructor, const ScanFiles& files) {
  reconstructor.begin();
  for (int view = 0; view < files.count(); ++view)
    reconstructor.add({view, [&files, view] { return files.read(view); }});
  auto result = std::async(std::launch::async, [&] { return reconstructor.finish(); });
  ProgressBar progress("reconstructing", files.count());
  while (result.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) {
    progress.show(reconstructor.views_done());
  }
  return result.get();
}

void reconstruct(const Arguments& arguments) {
  const Stopwatch stopwatch;
  const Setup setup = load_config(arguments.config);
  check_volume_path(arguments.output);
  const ScanFiles files(arguments.frames, setup);
  const BackendKind backend = choose_backend(arguments.backend);
  if (arguments.dump_folder) {
    const int view = arguments.dump_view.value_or(files.count() / 2);
    if (view < 0 || view >= files.count()) throw InputError("--dump-view must be from 0 to {}", files.count() - 1);
    dump_stages(*arguments.dump_folder, setup, backend, view, files.read(view));
  }
  Reconstructor reconstructor(setup, backend, Reconstructor::Feed::stored);
  const Reconstruction result = run(reconstructor, files);
  if (result.clamped_pixels > 0) {
    logging::warning("{} pixels were at or below their dark level, or not finite, and were clamped",
                     result.clamped_pixels);
  }
  write_volume(arguments.output, result.volume);
  const auto picture = write_slice_picture(arguments.output, result.volume);
  fmt::print("wrote {} and {} from {} views in {:.2f} s\n", arguments.output.string(), picture.string(),
             result.views_used, stopwatch.milliseconds() / 1000);
}

}  // namespace

void add_reconstruct(Command program) {
  Command command = program.subcommand("reconstruct", "Reconstruct a volume from frames in files");
  const auto arguments = std::make_shared<Arguments>();
  command.option("CONFIG", &arguments->config, "The scanner's configuration").required();
  command.option("FRAMES", &arguments->frames, "A folder of images, or a stack").required();
  command.option("-o,--output", &arguments->output, "The volume: .nii, .nii.gz, .nrrd or .mha")
      .required()
      .shown_as("VOLUME");
  command.backend_option(arguments->backend);
  command.option("--dump-stages", &arguments->dump_folder, "Write one view as it is after each stage").shown_as("DIR");
  command.option("--dump-view", &arguments->dump_view, "Which view; by default the middle one").shown_as("N");
  command.on_run([arguments] { reconstruct(*arguments); });
}

}  // namespace conestream
