#include <algorithm>
#include <future>
#include <memory>

#include "config/config.hpp"
#include "core/error.hpp"
#include "core/log.hpp"
#include "io/dicom_export.hpp"
#include "io/slice_picture.hpp"
#include "io/volume_file.hpp"
#include "pipeline/flaws.hpp"
#include "pipeline/journal/journalled_scan.hpp"
#include "pipeline/reconstructor.hpp"
#include "pipeline/service/scan_patient.hpp"
#include "pipeline/stage_dump.hpp"
#include "tools/patient_options.hpp"
#include "tools/progress_bar.hpp"
#include "tools/scan_files.hpp"
#include "tools/subcommands.hpp"

namespace conestream {
namespace {

struct Arguments {
  std::filesystem::path first, output;
  std::optional<std::filesystem::path> frames;
  std::string backend;
  std::optional<std::filesystem::path> dicom_folder, dump_folder;
  std::optional<int> dump_view;
  PatientOptions patient;
};

struct StoredScan {
  std::shared_ptr<Setup> setup;  ///< The projections may refer to it.
  std::vector<Projection> projections;
  PatientRecord record;
};

StoredScan from_files(Setup setup, const std::filesystem::path& path) {
  StoredScan scan{std::make_shared<Setup>(std::move(setup))};
  const auto files = std::make_shared<const ScanFiles>(path, *scan.setup);
  for (int view = 0; view < files->count(); ++view) {
    scan.projections.push_back({view, [files, view] { return files->read(view); }});
  }
  return scan;
}

StoredScan from_journal(JournalledScan read) {
  const PatientRecord record = patient_of(read.note.start, read.setup).record;
  StoredScan scan{.setup = std::make_shared<Setup>(std::move(read.setup)), .record = record};
  for (const FrameMessage& each : read.frames) {
    scan.projections.push_back({each.index, [frame = each.frame] { return frame; }, each.angle_deg, each.dose});
  }
  return scan;
}

StoredScan read_scan(const Arguments& arguments) {
  if (!arguments.frames) return from_journal(read_lone_journal(arguments.first));
  const std::filesystem::path& frames = *arguments.frames;
  if (is_journal(frames)) return from_journal(read_journalled_scan(frames, load_config(arguments.first)));
  return from_files(load_config(arguments.first, frames), frames);
}

Reconstruction run(Reconstructor& reconstructor, const std::vector<Projection>& projections) {
  reconstructor.begin();
  for (const Projection& projection : projections) reconstructor.add(projection);
  auto result = std::async(std::launch::async, [&] { return reconstructor.finish(); });
  ProgressBar progress("reconstructing", static_cast<int>(projections.size()));
  while (result.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) {
    progress.show(reconstructor.views_done());
  }
  return result.get();
}

void dump_view(const Arguments& arguments, const StoredScan& scan, BackendKind backend) {
  const std::vector<Projection>& all = scan.projections;
  const int view = arguments.dump_view.value_or(all[all.size() / 2].view);
  const auto found = std::ranges::find(all, view, &Projection::view);
  if (found == all.end()) {
    throw InputError("--dump-view must be from {} to {}, and have a frame", all.front().view, all.back().view);
  }
  dump_stages(arguments.dump_folder.value(), *scan.setup, backend, view, found->load());
}

std::optional<DicomExport> plan_dicom(const Arguments& arguments, const StoredScan& scan) {
  const Setup& setup = *scan.setup;
  if (!arguments.dicom_folder) {
    if (arguments.patient.record() != PatientRecord{})
      throw InputError("only DICOM holds patient and study fields: add --dicom DIR");
    return std::nullopt;
  }
  check_dicom_export(setup.patient_position, setup.volume);
  check_dicom_folder(*arguments.dicom_folder);
  return DicomExport{setup.patient_position.value(), arguments.patient.record(scan.record), setup.protocol};
}

void reconstruct(const Arguments& arguments) {
  const Stopwatch stopwatch;
  check_volume_path(arguments.output);
  const StoredScan scan = read_scan(arguments);
  Setup& setup = *scan.setup;
  if (const auto position = arguments.patient.position()) setup.patient_position = position;
  const std::optional<DicomExport> dicom = plan_dicom(arguments, scan);
  const BackendKind backend = choose_backend(arguments.backend);
  if (arguments.dump_folder) dump_view(arguments, scan, backend);
  Reconstructor reconstructor(setup, backend, Reconstructor::Feed::stored);
  const Reconstruction result = run(reconstructor, scan.projections);
  for (const std::string& warning : warnings_about(result)) logging::warning("{}", warning);
  if (result.status == ScanStatus::failed) throw InputError("{}", why_failed(result));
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
  command.option("CONFIG", &arguments->first, "The scanner's configuration, or a journal alone").required();
  command.option("FRAMES", &arguments->frames, "A folder of images, a stack, or a journal");
  command.option("-o,--output", &arguments->output, "The volume: .nii, .nii.gz, .nrrd, .nhdr, .mha or .mhd")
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
