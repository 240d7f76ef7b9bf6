#include <algorithm>
#include <future>
#include <memory>

#include "config/config.hpp"
#include "core/error.hpp"
#include "core/log.hpp"
#include "core/scan/scan_patient.hpp"
#include "io/dicom/dicom_export.hpp"
#include "io/volumes/slice_picture.hpp"
#include "io/volumes/volume_file.hpp"
#include "journal/journalled_scan.hpp"
#include "pipeline/stream/reconstructor.hpp"
#include "pipeline/stream/stage_dump.hpp"
#include "tools/commands/subcommands.hpp"
#include "tools/patient_options.hpp"
#include "tools/progress_bar.hpp"
#include "tools/scan_files.hpp"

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
  ScanIdentity identity;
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
  const PatientRecord record = patient_of(read.note.start, {}).record;
  StoredScan scan{.setup = std::make_shared<Setup>(std::move(read.setup)), .identity = {.patient = {.record = record}}};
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
  dump_stages(arguments.dump_folder.value(), *scan.setup, backend, view, found->load(), found->dose);
}

ScanIdentity identity_of(const Arguments& arguments, const StoredScan& scan) {
  ScanIdentity identity = scan.identity;
  identity.name = scan.setup->protocol;
  identity.patient.position = scan.setup->patient_position;
  if (const auto position = arguments.patient.position()) identity.patient.position = position;
  identity.patient.record = arguments.patient.record(identity.patient.record);
  return identity;
}

void check_outputs(const Arguments& arguments, const ScanResult& result) {
  if (arguments.dicom_folder) {
    check_dicom_export(result.scan.patient.position, result.hounsfield);
    check_dicom_folder(*arguments.dicom_folder);
  } else if (arguments.patient.record() != PatientRecord{}) {
    throw InputError("only DICOM holds patient and study fields: add --dicom DIR");
  }
}

void reconstruct(const Arguments& arguments) {
  const Stopwatch stopwatch;
  check_volume_path(arguments.output);
  const StoredScan scan = read_scan(arguments);
  ScanResult result{.scan = identity_of(arguments, scan), .hounsfield = scan.setup->volume.water_per_mm.has_value()};
  check_outputs(arguments, result);
  const BackendKind backend = choose_backend(arguments.backend);
  if (arguments.dump_folder) dump_view(arguments, scan, backend);
  Reconstructor reconstructor(*scan.setup, backend, Reconstructor::Feed::stored);
  const Reconstruction made = run(reconstructor, scan.projections);
  result.findings = made.findings;
  result.set_volumes(made.volume, made.resident);
  result.findings.log();
  if (result.status() == ScanStatus::failed) throw InputError("{}", result.findings.refusal());
  // DICOM comes first: its folder must be empty, and may be where the volume goes.
  if (arguments.dicom_folder) {
    write_dicom_series(*arguments.dicom_folder, result);
    fmt::print("wrote {} DICOM slices to {}\n", result.host.grid.size[2], arguments.dicom_folder->string());
  }
  write_volume(arguments.output, result.host);
  const auto picture = write_slice_picture(arguments.output, result.host);
  fmt::print("wrote {} and {} from {} views in {:.2f} s\n", arguments.output.string(), picture.string(),
             made.views_used, stopwatch.milliseconds() / 1000);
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
