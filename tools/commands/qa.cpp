#include <fmt/ranges.h>

#include <memory>

#include "calib/qa/document.hpp"
#include "calib/report/qa_report.hpp"
#include "core/error.hpp"
#include "core/log.hpp"
#include "io/files/atomic_file.hpp"
#include "io/files/file.hpp"
#include "io/volumes/volume_file.hpp"
#include "tools/commands/subcommands.hpp"
#include "tools/failed_check.hpp"
#include "tools/object_file.hpp"

namespace conestream {
namespace {

namespace fs = std::filesystem;

struct QaOptions {
  fs::path volume;
  std::optional<fs::path> page, limits, baseline;
  bool json = false;
};

/// NAME.nii.gz and the folder NAME both give NAME.qa.html, beside them.
fs::path page_beside(const fs::path& volume) {
  fs::path path = volume.lexically_normal();
  if (fs::is_directory(path)) return fs::canonical(path).string() + ".qa.html";
  if (extension_of(path) == ".nii.gz") path.replace_extension();
  return has_volume_extension(path) ? path.replace_extension("qa.html") : path.concat(".qa.html");
}

qa::Analysis analyse_file(const fs::path& path) {
  const Volume volume = read_any_volume(path);
  if (!holds_hounsfield_units(volume)) {
    throw InputError("{} is not in Hounsfield units: set volume.water_per_mm, which `calibrate water` finds",
                     path.string());
  }
  try {
    return qa::analyse_phantom(volume);
  } catch (const InputError& error) {
    throw InputError("no phantom was found in {}: {}", path.string(), error.what());
  }
}

/// A volume may lie in a folder that is not the user's to write, which is no reason to withhold its measures.
std::optional<fs::path> write_page(const QaOptions& options, const Report& report) {
  fs::path page = options.page ? *options.page : page_beside(options.volume);
  try {
    check_writable(page);
  } catch (const InputError& error) {
    logging::warning("{}: name another place for the page with -o", error.what());
    return std::nullopt;
  }
  write_text_file(page, report.html());
  return page;
}

void run_qa(const QaOptions& options) {
  if (options.page) {
    if (!extension_of(*options.page).starts_with(".htm")) throw InputError("-o names the page, which ends in .html");
    check_writable(*options.page);
  }
  const qa::Limits limits = options.limits ? qa::read_limits(*options.limits) : qa::Limits{};
  const auto baseline = options.baseline ? std::optional(qa::read_baseline(*options.baseline)) : std::nullopt;
  const qa::Assessment assessment = qa::assess(analyse_file(options.volume), limits, baseline);

  const Report report = report_on(assessment, options.volume.string());
  const std::optional<fs::path> page = write_page(options, report);
  for (const std::string& warning : report.warnings()) logging::warning("{}", warning);
  if (options.json) {
    fmt::print("{}\n", qa::to_document(assessment));
  } else {
    fmt::print("{}{}", report.text(), page ? fmt::format("Report: {}\n", page->string()) : "");
  }
  std::vector<std::string> failed;
  for (const qa::Check& check : assessment.checks) {
    if (!check.has_passed())
      failed.push_back(fmt::format("{}{}", check.kind->key, check.value ? "" : " (not measured)"));
  }
  if (!failed.empty()) throw FailedCheck("failed: {}", fmt::join(failed, ", "));
}

}  // namespace

void add_qa(Command program) {
  const auto options = std::make_shared<QaOptions>();
  Command command =
      program.subcommand("qa", "Measure a Catphan or a water cylinder in a volume; status 3 if a check fails");
  command.option("VOLUME", &options->volume, "NIfTI, NRRD, MetaImage, a DICOM folder or a multi-frame DICOM file")
      .required();
  command.option("--json", &options->json, "Print the results as JSON, which can be a later run's baseline");
  command.option("-o,--output", &options->page, "The report; by default NAME.qa.html beside the volume")
      .shown_as("PAGE");
  command.option("--limits", &options->limits, "Your own limits, in place of the defaults").shown_as("YAML");
  command.option("--baseline", &options->baseline, "What an earlier run with --json printed").shown_as("JSON");
  command.on_run([options] { run_qa(*options); });
}

}  // namespace conestream
