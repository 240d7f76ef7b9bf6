#include "pipeline/finished/implants.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "tools/commands/subcommands.hpp"
#include "tools/object_file.hpp"

namespace conestream {
namespace {

struct Options {
  std::filesystem::path volume;
  bool json = false;
};

void print_text(const std::vector<Implant>& implants) {
  if (implants.empty()) fmt::print("no screws, rods or wires\n");
  const auto text_of = [](Vec3 point) { return fmt::format("{:.1f},{:.1f},{:.1f}", point.x, point.y, point.z); };
  int number = 0;
  for (const Implant& implant : implants) {
    fmt::print("{:2}  {:5}  {:4.1f} x {:5.1f} mm  from {}{} to {}{}{}{}\n", ++number, name_of(implant.kind),
               implant.diameter_mm, implant.length_mm, implant.has_head ? "head " : "",
               text_of(implant.path_mm.front()), implant.has_head ? "tip " : "", text_of(implant.path_mm.back()),
               implant.path_mm.size() > 2 ? ", bent" : "", implant.leaves_field ? ", leaves the field" : "");
  }
}

void list_implants(const Options& options) {
  const Volume volume = read_any_volume(options.volume);
  const std::vector<Implant> implants = find_implants(volume, holds_hounsfield_units(volume));
  if (!options.json) return print_text(implants);
  fmt::print("{}\n", nlohmann::ordered_json{{"implants", implants_json(implants)}}.dump(2));
}

}  // namespace

void add_implants(Command program) {
  const auto options = std::make_shared<Options>();
  Command command = program.subcommand("implants", "List the screws, rods and wires in a volume, in world mm (LPS)");
  command.option("VOLUME", &options->volume, "NIfTI, NRRD, MetaImage, a DICOM folder or a multi-frame DICOM file")
      .required();
  command.option("--json", &options->json, "Print the list as JSON");
  command.on_run([options] { list_implants(*options); });
}

}  // namespace conestream
