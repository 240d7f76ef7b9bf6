#include "config/pose_file.hpp"

#include <algorithm>
#include <span>

#include "core/error.hpp"
#include "core/setup/detector.hpp"
#include "core/setup/pose_check.hpp"
#include "io/scanners/rtk_geometry.hpp"
#include "io/tables/pose_table.hpp"

namespace conestream {
namespace {

namespace fs = std::filesystem;

struct UprightPicture {
  int columns, rows;
  std::array<double, 2> pixel_mm;

  explicit UprightPicture(const Detector& detector)
      : columns(detector.columns), rows(detector.rows), pixel_mm(detector.pixel_mm) {
    if (!detector.orientation.transpose) return;
    std::swap(columns, rows);
    std::swap(pixel_mm[0], pixel_mm[1]);
  }
};

/// A matrix's left part is the inverse of [column step, row step, first pixel - source], up to scale.
Pose pose_of_matrix(std::span<const double> matrix, const UprightPicture& picture) {
  // The world's origin lies in front of the source, which settles the sign.
  const auto row = [&](int first) { return Vec3{matrix[first], matrix[first + 1], matrix[first + 2]} / matrix[11]; };
  const Vec3 a = row(0), b = row(4), c = row(8);
  const double determinant = dot(a, cross(b, c));
  const Vec3 across = cross(b, c) / determinant, down = cross(c, a) / determinant, first = cross(a, b) / determinant;
  const Vec3 source = -(matrix[3] / matrix[11] * across + matrix[7] / matrix[11] * down + first);
  const double scale = std::sqrt(picture.pixel_mm[0] * picture.pixel_mm[1] / (norm(across) * norm(down)));
  const Vec3 middle = first + (picture.columns - 1) / 2.0 * across + (picture.rows - 1) / 2.0 * down;
  return {source, source + scale * middle, scale * across, scale * down};
}

/// `place` names the view in messages.
Pose checked(const Pose& upright, const Detector& detector, std::string_view place) {
  if (const std::string fault = why_unfit(upright, detector); !fault.empty()) throw InputError("{}: {}", place, fault);
  return as_delivered(upright, detector.orientation);
}

/// A view's twelve numbers stand on one line, or on one line for each vector or each of the matrix's rows.
template <class Function>
std::vector<Pose> read_views(const fs::path& path, const Detector& detector, PoseForm form, Function to_pose) {
  const std::vector<TableRow> rows = read_pose_table(path, form);
  const std::size_t short_line = form == PoseForm::vectors ? 3 : 4;
  const std::size_t width = rows[0].values.size();
  if (width != 12 && width != short_line) {
    throw InputError(
        "{}, line {}: {} numbers, but a view has 12, on one line or on lines of {}. A table with other columns needs "
        "headings, such as {}",
        path.string(), rows[0].line, width, short_line,
        form == PoseForm::vectors ? "source_x, center_x, u_x and v_x" : "m00 to m23");
  }
  const std::size_t lines = 12 / width;
  if (rows.size() % lines != 0) {
    throw InputError("{}, line {}: the last view is incomplete", path.string(), rows.back().line);
  }
  std::vector<Pose> poses;
  for (std::size_t first = 0; first < rows.size(); first += lines) {
    PoseRow numbers{};
    for (std::size_t line = 0; line < lines; ++line)
      std::ranges::copy(rows[first + line].values, &numbers[line * width]);
    poses.push_back(checked(to_pose(numbers), detector, fmt::format("{}, line {}", path.string(), rows[first].line)));
  }
  return poses;
}

}  // namespace

std::vector<Pose> read_vectors(const fs::path& path, const Detector& detector) {
  return read_views(path, detector, PoseForm::vectors, pose_from);
}

std::vector<Pose> read_matrices(const fs::path& path, const Detector& detector) {
  const UprightPicture picture(detector);
  return read_views(path, detector, PoseForm::matrices,
                    [&](std::span<const double> matrix) { return pose_of_matrix(matrix, picture); });
}

Grid centered_rtk_pixels(const Detector& detector) {
  const UprightPicture picture(detector);
  return Grid::centered({picture.columns, picture.rows, 1}, {picture.pixel_mm[0], picture.pixel_mm[1], 1});
}

Geometry read_rtk(const fs::path& path, const Detector& detector, const Grid& pixels) {
  const UprightPicture picture(detector);
  const Vec3 middle = pixels.position((picture.columns - 1) / 2.0, (picture.rows - 1) / 2.0, 0);
  // RTK's matrices are those of a detector with pixels of 1 mm, and a detector of one such pixel is centred on (0, 0).
  const UprightPicture millimetres(Detector{.columns = 1, .rows = 1, .pixel_mm = {1, 1}});
  Geometry geometry;
  for (const RtkView& view : read_rtk_geometry(path)) {
    const Pose unit = pose_of_matrix(view.matrix, millimetres);
    const auto in_world = [&](Vec3 a) { return a.x * unit.column_step + a.y * unit.row_step; };
    const Pose upright{unit.source, unit.center + in_world(middle), in_world(pixels.step[0]), in_world(pixels.step[1])};
    const std::string place = fmt::format("{}, projection {}", path.string(), geometry.views() + 1);
    geometry.poses.push_back(checked(upright, detector, place));
    geometry.angles_deg.push_back(view.gantry_deg);
  }
  return geometry;
}

}  // namespace conestream
