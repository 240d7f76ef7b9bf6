#include "tools/import/config_writer.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "calib/files.hpp"
#include "config/yaml_number.hpp"
#include "io/files/atomic_file.hpp"

namespace conestream {
namespace {

namespace fs = std::filesystem;

/// A JSON string is also one in YAML, whatever a file's name holds.
std::string yaml_string(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string yaml_comment(const std::string& text) {
  const std::string escaped = yaml_string(text);
  return fmt::format("# {}\n", escaped.substr(1, escaped.size() - 2));
}

std::string yaml_number(double value) { return yaml_number_text(value, 12); }

std::string yaml_numbers(const std::vector<double>& values) {
  std::vector<std::string> texts(values.size());
  std::ranges::transform(values, texts.begin(), yaml_number);
  return fmt::format("[{}]", fmt::join(texts, ", "));
}

std::string detector_text(const Detector& detector) {
  const auto [across, down] = detector.pixel_mm;
  std::string text = fmt::format("detector:\n  columns: {}\n  rows: {}\n  pixel_mm: {}\n  flat: {}\n", detector.columns,
                                 detector.rows, across == down ? yaml_number(across) : yaml_numbers({across, down}),
                                 yaml_number(detector.flat_field.flat.pixels.front()));
  if (detector.saturation) {
    text += fmt::format("  saturation: {}  # Air lies at the top of the range, and has not saturated.\n",
                        yaml_number(*detector.saturation));
  }
  if (detector.orientation.flip_columns) text += "  flip_columns: true\n";
  if (detector.binning > 1) text += fmt::format("  binning: {}\n", detector.binning);
  return text;
}

std::string frames_text(const FrameStorage& storage) {
  std::string text = fmt::format("frames:\n  pattern: {}\n", yaml_string(storage.pattern));
  if (storage.raw_type) text += fmt::format("  raw_type: {}\n", name_of(*storage.raw_type));
  return text;
}

std::string write_angles(const std::vector<double>& angles, const fs::path& config) {
  const int views = static_cast<int>(angles.size());
  const double step = (angles.back() - angles.front()) / (views - 1);
  const auto is_same = [](double a, double b) { return std::abs(a - b) < 1e-9; };
  if (std::ranges::equal(angles, even_angles(views, angles.front(), step), is_same)) {
    return fmt::format("  views: {}\n  first_deg: {}\n  step_deg: {}\n", views, yaml_number(angles.front()),
                       yaml_number(step));
  }
  const fs::path table = beside(config, "angles.txt");
  write_text_file(table, fmt::format("angle_deg\n{:.10g}\n", fmt::join(angles, "\n")));
  return fmt::format("  angles_deg: {}\n", yaml_string(table.filename()));
}

std::string write_geometry(const Setup& setup, const fs::path& config) {
  const Geometry& geometry = setup.geometry;
  if (!geometry.circle) {
    const fs::path table = beside(config, "vectors.txt");
    write_vectors(geometry, setup.detector.orientation, table);
    return fmt::format("geometry:\n  vectors: {}\n", yaml_string(table.filename()));
  }
  const Circle& circle = *geometry.circle;
  return fmt::format(
      "geometry:\n  source_to_axis_mm: {}\n  source_to_detector_mm: {}\n  offset_mm: {}\n  roll_deg: {}\n{}",
      yaml_number(circle.source_to_axis_mm), yaml_number(circle.source_to_detector_mm),
      yaml_numbers({circle.offset_mm[0], circle.offset_mm[1]}), yaml_number(circle.roll_deg),
      write_angles(geometry.angles_deg, config));
}

std::string volume_text(const Grid& grid) {
  const auto rounded = [](double mm) { return std::round(mm * 1e9) / 1e9; };
  const Vec3 center = grid.center();
  return fmt::format("volume:  # In attenuation per mm.\n  size: [{}]\n  voxel_mm: {}\n  center_mm: {}\n",
                     fmt::join(grid.size, ", "), yaml_number(grid.step[0].x),
                     yaml_numbers({rounded(center.x), rounded(center.y), rounded(center.z)}));
}

}  // namespace

void write_imported_config(const ImportedScan& scan, const fs::path& path) {
  const Setup& setup = scan.setup;
  std::string text = yaml_comment(fmt::format("Imported from the {} scan {}.", scan.maker, setup.protocol));
  for (const Finding& finding : scan.findings.all())
    text += yaml_comment(fmt::format("- {}: {}", finding.code, finding.text));
  text +=
      yaml_comment("Only a marked object shows whether the volume is a mirror image. import --mirror gives the other.");
  text += detector_text(setup.detector) + frames_text(setup.frames) + write_geometry(setup, path) +
          volume_text(setup.volume.grid);
  if (setup.refine.enabled == false)
    text += "refine: false  # It would need more memory than the importing machine had.\n";
  write_text_file(path, text);
}

}  // namespace conestream
