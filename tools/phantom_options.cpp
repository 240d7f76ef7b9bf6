#include "tools/phantom_options.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "calib/files.hpp"
#include "core/error.hpp"
#include "io/files/atomic_file.hpp"
#include "io/volumes/volume_file.hpp"
#include "simulator/phantoms.hpp"
#include "simulator/spine.hpp"
#include "tools/object_file.hpp"

namespace conestream {
namespace {

namespace fs = std::filesystem;

constexpr Vec3 kTiltAxis{1, 0, 0};

Vec3 shift_of(const PhantomOptions& options) { return options.shift_mm * normalized({1, 1, 1}); }

PlacedPhantom upright_phantom(const Setup& setup, const PhantomOptions& options) {
  const std::vector<std::string> names = phantom_names();
  if (std::ranges::count(names, options.name) > 0) {
    const double size_mm = options.size_mm ? *options.size_mm : phantom_size_for(setup, options.name);
    return {phantom_named(options.name, size_mm), size_mm};
  }
  if (std::error_code ignored; !fs::exists(options.name, ignored)) {
    throw InputError("--phantom takes {} or a CT file, and there is no file {}", fmt::join(names, ", "), options.name);
  }
  VoxelPhantom voxels(read_object(options.name, kWaterPerMm, setup.patient_position, "--phantom takes a CT"));
  Grid& grid = voxels.grid;
  Vec3 extent;
  for (int axis = 0; axis < 3; ++axis) {
    extent = extent + grid.size[axis] * Vec3{std::abs(grid.step[axis].x), std::abs(grid.step[axis].y), 0};
  }
  const double width_mm = std::max(extent.x, extent.y), size_mm = options.size_mm.value_or(width_mm);
  for (Vec3& step : grid.step) step = size_mm / width_mm * step;
  grid.origin = grid.origin - grid.center();
  return {{.voxels = voxels}, size_mm};
}

std::string implant_table(const PhantomOptions& options, double size_mm, const Setup& setup) {
  std::string table = "kind,x1_mm,y1_mm,z1_mm,x2_mm,y2_mm,z2_mm,diameter_mm\n";
  for (const TrueImplant& implant : spine_implants(size_mm)) {
    table += implant.is_screw ? "screw" : "rod";
    for (const Vec3 end : implant.ends) {
      const Vec3 at =
          to_patient(rotated(end, kTiltAxis, radians(options.tilt_deg)) + shift_of(options), setup.patient_position);
      table += fmt::format(",{:.6g},{:.6g},{:.6g}", at.x, at.y, at.z);
    }
    table += fmt::format(",{:.6g}\n", implant.diameter_mm);
  }
  return table;
}

}  // namespace

void PhantomOptions::add_to(Command command) {
  command.option("--phantom", &name, fmt::format("{}, or a CT in Hounsfield units", fmt::join(phantom_names(), ", ")))
      .shown_as("NAME|FILE");
  command.option("--size", &size_mm, "The phantom's width; by default it suits the scanner")
      .between(1e-3, 1e4)
      .shown_as("MM");
  command.option("--shift", &shift_mm, "Move the phantom along (1, 1, 1)").between(-1e3, 1e3).shown_as("MM");
  command.option("--tilt", &tilt_deg, "Turn the phantom about x").between(-180, 180).shown_as("DEG");
  command.option("--truth", &with_truth, "Also write truth.nii: the phantom in Hounsfield units, on the volume's grid");
}

PlacedPhantom PhantomOptions::place_in(const Setup& setup) const {
  const PlacedPhantom upright = upright_phantom(setup, *this);
  return {upright.phantom.moved(shift_of(*this), kTiltAxis, tilt_deg), upright.size_mm};
}

void PhantomOptions::write_truth(const PlacedPhantom& placed, const Setup& setup, const fs::path& folder) const {
  if (name == "beads") write_bead_table(folder / "beads.csv", helix_beads(placed.size_mm));
  if (name == "spine-screws") write_text_file(folder / "implants.csv", implant_table(*this, placed.size_mm, setup));
  if (!with_truth) return;
  const Volume truth = placed.phantom.sampled(setup.volume.grid, 2);
  for (float& value : truth.voxels<float>()) value = static_cast<float>(hounsfield_of(value));
  write_volume(folder / "truth.nii", to_patient(truth, setup.patient_position));
}

}  // namespace conestream
