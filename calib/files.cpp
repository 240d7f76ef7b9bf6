#include "calib/files.hpp"

#include "core/error.hpp"
#include "io/files/atomic_file.hpp"
#include "io/images/image_file.hpp"
#include "io/tables/table.hpp"

namespace conestream {

namespace fs = std::filesystem;

std::vector<Bead> read_bead_table(const fs::path& path) {
  constexpr double kFarthestMm = 1e4;
  const std::vector<TableRow> rows = read_columns(path, {"x_mm", "y_mm", "z_mm", "diameter_mm"});
  std::vector<Bead> beads;
  for (const auto& [line, values] : rows) {
    const Bead bead{{values[0], values[1], values[2]}, values[3]};
    if (bead.diameter_mm <= 0 || norm(bead.center) > kFarthestMm) {
      throw InputError("{}, line {}: a bead needs a positive diameter and a place within {} mm", path.string(), line,
                       kFarthestMm);
    }
    for (std::size_t other = 0; other < beads.size(); ++other) {
      if (norm(bead.center - beads[other].center) < 0.49 * (bead.diameter_mm + beads[other].diameter_mm)) {
        throw InputError("{}, line {}: the bead overlaps that of line {}", path.string(), line, rows[other].line);
      }
    }
    beads.push_back(bead);
  }
  return beads;
}

void write_bead_table(const fs::path& path, const std::vector<Bead>& beads) {
  std::string text = "x_mm,y_mm,z_mm,diameter_mm\n";
  for (const auto& [at, diameter_mm] : beads)
    text += fmt::format("{:.5f},{:.5f},{:.5f},{:.5f}\n", at.x, at.y, at.z, diameter_mm);
  write_text_file(path, text);
}

void make_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) throw InputError("cannot make the folder {}: {}", folder.string(), error.message());
}

void write_flat_field(const FlatField& field, const Image<std::uint8_t>& bad_pixels, const fs::path& folder) {
  write_image(folder / "dark.tif", to_frame(field.dark));
  write_image(folder / "flat.tif", to_frame(field.flat));
  write_image(folder / "bad_pixels.tif", to_frame(bad_pixels));
}

void use_flat_field(const fs::path& folder, ConfigRewrite& config) {
  for (const std::string key : {"dark", "flat", "bad_pixels"})
    config.set_path("detector", key, folder / (key + ".tif"));
}

fs::path beside(fs::path config, std::string_view ending) { return config.replace_extension(ending); }

void write_vectors(const Geometry& geometry, Orientation orientation, const fs::path& path) {
  std::string vectors =
      "# One view a line, in mm: source, detector centre, step to the next column, step to the next row\n";
  for (const Pose& delivered : geometry.poses) {
    for (const double number : row_of(as_upright(delivered, orientation))) vectors += fmt::format("{:.10g} ", number);
    vectors.back() = '\n';
  }
  write_text_file(path, vectors);
}

void write_poses(const Geometry& geometry, Orientation orientation, const fs::path& config_path,
                 ConfigRewrite& config) {
  const fs::path vectors_path = beside(config_path, "vectors.txt"), angles_path = beside(config_path, "angles.txt");
  write_vectors(geometry, orientation, vectors_path);
  // DICOM frames give these only together with their angles, which the poses replace.
  if (orientation.transpose) config.turn_on("detector", "transpose");
  if (orientation.flip_columns) config.turn_on("detector", "flip_columns");
  if (orientation.flip_rows) config.turn_on("detector", "flip_rows");
  config.clear("geometry");
  config.set_path("geometry", "vectors", vectors_path);
  if (geometry.angles_deg.empty()) return;
  std::string angles = "nominal_deg\n";
  for (const double angle : geometry.angles_deg) angles += fmt::format("{:.10g}\n", angle);
  write_text_file(angles_path, angles);
  config.set_path("geometry", "nominal_deg", angles_path);
}

void use_lag(const std::vector<LagTerm>& terms, ConfigRewrite& config) {
  if (terms.empty()) return config.remove("detector", "lag");
  std::vector<std::array<double, 2>> pairs;
  pairs.reserve(terms.size());
  for (const auto& [share, decay] : terms)
    pairs.push_back({std::round(share * 1e6) / 1e6, std::round(decay * 1e4) / 1e4});
  config.set("detector", "lag", pairs);
}

}  // namespace conestream
