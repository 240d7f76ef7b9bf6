#include <algorithm>

#include "config/limits.hpp"
#include "config/pose_file.hpp"
#include "config/sections.hpp"
#include "io/tables/table.hpp"
#include "io/volumes/volume_file.hpp"

namespace conestream {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 8> kCircleKeys{
    "source_to_axis_mm", "source_to_detector_mm", "offset_mm", "roll_deg", "views", "first_deg", "step_deg",
    "angles_deg"};
constexpr std::array<std::string_view, 3> kPoseFileKeys{"vectors", "matrices", "rtk"};

void check_view_count(const Setting& setting, std::size_t views) {
  if (views > limits::kMaxViews)
    setting.refuse(fmt::format("{} views are over the limit of {}", views, limits::kMaxViews));
}

std::array<double, 2> read_pair_mm(const Setting& setting) {
  const std::vector<Setting> items = setting.items(2, 2);
  return {items[0].number(limits::kPositionMm), items[1].number(limits::kPositionMm)};
}

/// A list, or a file.
std::vector<double> read_angles(const Setting& setting) {
  std::vector<double> angles;
  if (setting.is_list()) {
    for (const Setting& item : setting.items(1, limits::kMaxViews)) angles.push_back(item.number(limits::kAngleDeg));
    return angles;
  }
  angles = setting.read_file([](const fs::path& path) {
    return read_number_list(path, {"angle_deg", "angles_deg", "nominal_deg", "angle", "angles"});
  });
  check_view_count(setting, angles.size());
  for (const double angle : angles) {
    if (std::abs(angle) > limits::kAngleDeg.most) setting.refuse(fmt::format("the angle {} is out of range", angle));
  }
  return angles;
}

std::vector<double> read_planned_angles(const Setting& section) {
  const Setting listed = section["angles_deg"], views = section["views"], first = section["first_deg"];
  if (!listed) {
    if (!views) views.refuse("give views and step_deg, or angles_deg");
    return even_angles(views.whole({1, limits::kMaxViews}), first ? first.number(limits::kAngleDeg) : 0,
                       section["step_deg"].number({-360, 360}));
  }
  first.excludes(listed);
  section["step_deg"].excludes(listed);
  std::vector<double> angles = read_angles(listed);
  if (views && views.whole({1, limits::kMaxViews}) != std::ssize(angles)) {
    views.refuse(fmt::format("{} contradicts the {} angles of geometry.angles_deg", views.text(), angles.size()));
  }
  return angles;
}

Circle read_circle(const Setting& section) {
  Circle circle{section["source_to_axis_mm"].number(limits::kDistanceMm),
                section["source_to_detector_mm"].number(limits::kDistanceMm)};
  if (circle.source_to_detector_mm < circle.source_to_axis_mm) {
    section["source_to_detector_mm"].refuse("it is less than source_to_axis_mm: measure it from the source");
  }
  if (const Setting offset = section["offset_mm"]) circle.offset_mm = read_pair_mm(offset);
  if (const Setting roll = section["roll_deg"]) circle.roll_deg = roll.number({-360, 360});
  return circle;
}

/// The key comes first, then a stack's header, then a centred detector.
Grid rtk_pixels(const Setting& section, const Detector& detector, const fs::path& frames) {
  Grid pixels = centered_rtk_pixels(detector);
  if (const Setting origin = section["rtk_origin_mm"]) {
    const auto [u, v] = read_pair_mm(origin);
    pixels.origin = {u, v, 0};
    return pixels;
  }
  if (!has_volume_extension(frames)) return pixels;
  const Grid header = read_grid(frames);
  if (header.origin == Grid{}.origin && header.step == Grid{}.step) return pixels;  // Saved without a position.
  if (const auto [transpose, flip_columns, flip_rows] = detector.orientation; transpose || flip_columns || flip_rows) {
    section["rtk"].refuse(
        fmt::format("the header of {} already places the pixels: remove the detector's transpose and "
                    "flips, or give rtk_origin_mm",
                    frames.string()));
  }
  return header;
}

Geometry read_pose_file(const Setting& section, std::string_view key, const Detector& detector,
                        const fs::path& frames) {
  const Setting file = section[key];
  for (const std::string_view other : kCircleKeys) section[other].excludes(file);
  for (const std::string_view other : kPoseFileKeys) {
    if (other != key) section[other].excludes(file);
  }
  const Grid pixels = key == "rtk" ? rtk_pixels(section, detector, frames) : Grid{};
  Geometry geometry = file.read_file([&](const fs::path& path) {
    if (key == "rtk") return read_rtk(path, detector, pixels);
    return Geometry{key == "vectors" ? read_vectors(path, detector) : read_matrices(path, detector)};
  });
  check_view_count(file, geometry.poses.size());
  if (const Setting nominal = section["nominal_deg"]) {
    geometry.angles_deg = read_angles(nominal);
    if (geometry.angles_deg.size() != geometry.poses.size()) {
      nominal.refuse(
          fmt::format("{} angles for the {} views of {}", geometry.angles_deg.size(), geometry.views(), file.text()));
    }
  }
  return geometry;
}

}  // namespace

Geometry read_geometry(const Setting& section, const Detector& detector, const fs::path& frames) {
  std::vector<std::string_view> keys(kCircleKeys.begin(), kCircleKeys.end());
  keys.insert(keys.end(), kPoseFileKeys.begin(), kPoseFileKeys.end());
  keys.insert(keys.end(), {"nominal_deg", "rtk_origin_mm"});
  section.allow_keys(keys);
  if (const Setting origin = section["rtk_origin_mm"]; origin && !section["rtk"])
    origin.refuse("it needs geometry.rtk");
  for (const std::string_view key : kPoseFileKeys) {
    if (section[key]) return read_pose_file(section, key, detector, frames);
  }
  if (const Setting nominal = section["nominal_deg"]) nominal.refuse("it goes with a pose file. Here, use angles_deg");
  const Circle circle = read_circle(section);
  return circular_geometry(circle, read_planned_angles(section), detector);
}

}  // namespace conestream
