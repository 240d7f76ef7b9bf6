#include <future>
#include <memory>

#include "config/config.hpp"
#include "core/error.hpp"
#include "core/log.hpp"
#include "io/dicom_export.hpp"
#include "io/slice_picture.hpp"
#include "io/volume_file.hpp"
#include "pipeline/reconstructor.hpp"
#include "pipeline/stage_dump.hpp"
#include "tools/patient_options.hpp"
#include "tools/progress_bar.hpp"
#include "tools/scan_files.hpp"
#include "tools/subcommands.hpp"

namespace conestream {
namespace {

struct Arguments {
  std::filesystem::path config, frames, output;
  std::string backend;
  std::optional<std::filesystem::path> dicom_folder, dump_folder;
  std::optional<int> dump_view;
  PatientOptions patient;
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

std::optional<DicomExport> plan_dicom(const Arguments& arguments, const Setup& setup) {
  const PatientRecord record = arguments.patient.record();
  if (!arguments.dicom_folder) {
    if (record != PatientRecord{}) throw InputError("only DICOM holds patient and study fields: add --dicom DIR");
    return std::nullopt;
  }
  check_dicom_export(setup.patient_position, setup.volume);
  check_dicom_folder(*arguments.dicom_folder);
  return DicomExport{setup.patient_position.value(), record, setup.protocol};
}

void reconstruct(const Arguments& arguments) {
  const Stopwatch stopwatch;
  Setup setup = load_config(arguments.config, arguments.frames);
  if (const auto position = arguments.patient.position()) setup.patient_position = position;
  check_volume_path(arguments.output);
  const std::optional<DicomExport> dicom = plan_dicom(arguments, setup);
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
  const Volume volume = to_patient(result.volume, setup.patient_position);
  // DICOM comes first: its folder must be empty, and may be where the volume goes.
  if (dicom) {
    write_dicom_series(*arguments.dicom_folder, volume, *dicom);
    fmt::print("wrote {} DICOM slices to {}\n", volume.grid.size[2], arguments.dicom_folder->string());
  }
  write_volume(arguments.output, volume);
  const auto picture = write_slice_picture(arguments.output, volume);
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
  command.option("--dicom", &arguments->dicom_folder, "Also write a CT series into this new folder").shown_as("DIR");
  arguments->patient.add_to(command);
  command.option("--dump-stages", &arguments->dump_folder, "Write one view as it is after each stage").shown_as("DIR");
  command.option("--dump-view", &arguments->dump_view, "Which view; by default the middle one").shown_as("N");
  command.on_run([arguments] { reconstruct(*arguments); });
}

}  // namespace conestream
