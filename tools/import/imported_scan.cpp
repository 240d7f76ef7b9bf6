#include "tools/import/imported_scan.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "calib/axis/settle.hpp"
#include "core/error.hpp"
#include "io/scanners/description.hpp"
#include "stages/plan/scan_plan.hpp"
#include "tools/import/air_level.hpp"
#include "tools/import/fitted_volume.hpp"
#include "tools/scan_files.hpp"

namespace conestream {
namespace {

constexpr double kTopOf16Bits = 65'535;

void set_flat(double level, Detector& detector) {
  detector.flat_field.flat = {detector.columns, detector.rows, static_cast<float>(level)};
  // Frames that are scaled to put air at the top of their range have many pixels there, and have not saturated.
  detector.saturation =
      level >= kTopOf16Bits && level <= kTopOf16Bits + 1 ? std::optional(kTopOf16Bits + 1) : std::nullopt;
}

Setup setup_of(const ScanDescription& scan, std::string protocol) {
  Setup setup{.protocol = std::move(protocol),
              .detector = {.columns = scan.columns, .rows = scan.rows, .pixel_mm = scan.pixel_mm}};
  setup.geometry =
      scan.poses.empty() ? circular_geometry(scan.circle, scan.angles_deg, setup.detector) : Geometry{scan.poses};
  setup.frames = scan.storage;
  return setup;
}

/// Nothing is brighter than air, so a stated level that lies below the frames' is wrong. One that lies above them may
/// be right, if the object fills the panel, and each frame's own air corrects it otherwise.
double flat_level(std::optional<double> stated, const ScanFiles& files, Findings& findings) {
  constexpr double kTolerance = 1.05;
  const double brightest = brightest_level(files);
  if (stated && brightest <= kTolerance * *stated) return *stated;
  if (!(brightest > 0)) throw InputError("the frames are black");
  findings.add(Severity::correction, "flat_from_frames",
               fmt::format("the frames' brightest part, at {:g}, is taken for air{}", brightest,
                           stated ? fmt::format(", which was described as {:g}", *stated) : ""));
  return brightest;
}

void use_frames(const ScanDescription& described, ImportedScan& scan) {
  Setup& setup = scan.setup;
  const ScanFiles files(scan.frames.value(), setup);
  set_flat(flat_level(described.flat, files, scan.findings), setup.detector);
  const OffsetOf offset_of = described.is_offset_of_axis ? OffsetOf::axis : OffsetOf::panel;
  setup = settle_axis({setup, [&files](int view) { return files.read(view); }}, offset_of, scan.findings);
}

/// The same frames, seen from behind in a world whose x is negated, give the mirror image of the volume.
void mirror(Setup& setup) {
  Geometry& geometry = setup.geometry;
  setup.detector.orientation.flip_columns = !setup.detector.orientation.flip_columns;
  for (Pose& pose : geometry.poses) {
    for (Vec3* vector : {&pose.source, &pose.center, &pose.column_step, &pose.row_step}) vector->x = -vector->x;
  }
  for (double& angle : geometry.angles_deg) angle = -angle;
  if (!geometry.circle) return;
  geometry.circle->offset_mm[0] = -geometry.circle->offset_mm[0];
  geometry.circle->roll_deg = -geometry.circle->roll_deg;
}

/// A circle's source looks straight at the axis, while beside a shifted stage it looks past it. The angles take up that
/// difference, which would otherwise turn the volume.
void turn_to_shifted_axis(double panel_offset_mm, Setup& setup) {
  const Circle circle = setup.geometry.circle.value();
  const double turn_deg = degrees(std::atan((circle.offset_mm[0] - panel_offset_mm) / circle.source_to_detector_mm));
  std::vector<double> angles_deg = setup.geometry.angles_deg;
  for (double& angle : angles_deg) angle += turn_deg;
  setup.geometry = circular_geometry(circle, angles_deg, setup.detector);
}

void choose_volume(const std::filesystem::path& file, const ImportOptions& options, ImportedScan& scan) {
  try {
    fit_volume(options.binning, scan.setup, scan.findings);
    const ScanPlan plan(scan.setup);
  } catch (const InputError& error) {
    throw InputError("{}: {}", file.string(), error.what());
  }
}

}  // namespace

void ImportOptions::add_to(Command command) {
  command.option("--part", &part, "Which part of a maker's stacked scan, counted from 1").shown_as("N");
  command.option("--binning", &binning, "Pixels a voxel, for a maker's scan; by default the fewest that memory allows")
      .between(1, 16)
      .shown_as("N");
  command.option("--mirror", &mirror, "Take a maker's frames as seen from their other side, which mirrors the volume");
}

void ImportOptions::require_none() const {
  if (!part && !binning && !mirror) return;
  throw InputError(
      "--part, --binning and --mirror go with a scanner maker's description, not with a configuration or a journal");
}

ImportedScan import_scan(const std::filesystem::path& file, const std::optional<std::filesystem::path>& frames,
                         const ImportOptions& options, FramesAre need) {
  const ScanDescription described = read_description({file, frames, options.part});
  ImportedScan scan{described.maker, setup_of(described, file.stem()), described.frames, described.findings};
  set_flat(described.flat.value_or(kTopOf16Bits), scan.setup.detector);
  const bool is_mirrored = described.is_seen_from_detector != options.mirror;
  if (is_mirrored) mirror(scan.setup);
  try {
    if (!scan.frames)
      throw InputError("no frames named {} were found beside {}", described.storage.pattern, file.string());
    use_frames(described, scan);
  } catch (const InputError& error) {
    if (need == FramesAre::needed || frames) throw;
    scan.findings.add(Severity::warning, "axis_assumed",
                      fmt::format("the direction of rotation and the axis's offset are unconfirmed: {}", error.what()));
  }
  // Only now are the shift and the direction of rotation settled.
  if (described.is_offset_of_axis && scan.setup.geometry.circle) {
    turn_to_shifted_axis(is_mirrored ? -described.panel_offset_mm : described.panel_offset_mm, scan.setup);
  }
  choose_volume(file, options, scan);
  return scan;
}

}  // namespace conestream
