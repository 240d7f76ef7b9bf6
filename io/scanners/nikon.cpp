#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "core/setup/geometry.hpp"
#include "core/support/text.hpp"
#include "io/files/file.hpp"
#include "io/scanners/frame_search.hpp"
#include "io/scanners/makers.hpp"

namespace conestream {
namespace {

FrameNaming nikon_naming(const DescriptionRequest& request, const StatedValues& values) {
  FrameNaming naming{.first = 1};
  if (values.optional_number("XTekCT/InputDigits")) naming.digits = values.whole("XTekCT/InputDigits", 1, 9);
  const std::string separator = values.text("XTekCT/InputSeparator");
  for (const std::string& name :
       {values.text("XTekCT/InputName"), values.text("XTekCT/Name"), request.file.stem().string()}) {
    if (name.empty()) continue;
    naming.prefixes.push_back(name + separator);
    if (separator.empty()) naming.prefixes.push_back(name + '_');
  }
  std::string folder = values.text("XTekCT/InputFolderName");
  std::ranges::replace(folder, '\\', '/');
  const std::vector<std::string_view> parts = words_of(folder, "/");
  if (parts.empty()) return naming;
  // A whole path is most likely the description's own folder, as it was on the scanner. A folder of that name within
  // it holds reconstructed slices, which are named like the frames.
  const bool is_whole_path = folder.starts_with('/') || parts.front().ends_with(':');
  if (is_whole_path) {
    naming.folders.emplace_back(parts.back());
  } else {
    naming.folders.insert(naming.folders.begin(), folder.substr(0, folder.find_last_not_of('/') + 1));
  }
  return naming;
}

/// The frames are either a region of the panel or all of it. The file states both sizes, and not which applies.
void read_nikon_panel(const StatedValues& values, const FoundFrames& found, ScanDescription& scan) {
  const std::array panel{values.frame_side("XTekCT/DetectorPixelsX"), values.frame_side("XTekCT/DetectorPixelsY")};
  scan.pixel_mm = {values.length_mm("XTekCT/DetectorPixelSizeX"), values.length_mm("XTekCT/DetectorPixelSizeY")};
  scan.circle.offset_mm = {values.optional_number("XTekCT/DetectorOffsetX").value_or(0),
                           -values.optional_number("XTekCT/DetectorOffsetY").value_or(0)};
  std::array size = panel;
  for (const int axis : {0, 1}) {
    const std::string region = fmt::format("XTekCT/RegionPixels{}", "XY"[axis]);
    if (found.size == panel || !values.optional_number(region)) continue;
    size[axis] = values.frame_side(region);
    const double start = values.optional_number(fmt::format("XTekCT/RegionStart{}", "XY"[axis])).value_or(0);
    if (start > 0) scan.circle.offset_mm[axis] += (start + (size[axis] - panel[axis]) / 2.0) * scan.pixel_mm[axis];
  }
  scan.columns = size[0];
  scan.rows = size[1];
}

/// NAME.ang has a heading, and then lines such as "12: 1.375".
std::vector<double> read_angle_file(const std::filesystem::path& path, std::size_t views) {
  const std::string text = read_text_file(path);
  std::vector<double> angles;
  for (const std::string_view line : lines_of(text)) {
    const std::vector<std::string_view> words = words_of(line, ": \t");
    if (words.empty() || !parse_number(words[0])) continue;
    const std::optional<double> angle = words.size() > 1 ? parse_number(words[1]) : std::nullopt;
    if (!angle) throw InputError("{}: {} is not a frame's number and its angle", path.string(), in_quotes(line));
    angles.push_back(-*angle);
  }
  if (angles.size() < views)
    throw InputError("{} has {} angles for {} views. Is it cut off?", path.string(), angles.size(), views);
  angles.resize(views);
  return angles;
}

std::vector<double> nikon_angles(const DescriptionRequest& request, const StatedValues& values, Findings& findings) {
  const int views = values.view_count("XTekCT/Projections");
  if (values.is_on("CTPro/AngleFile_Use")) {
    for (const std::string& name :
         {values.text("XTekCT/InputName"), values.text("XTekCT/Name"), request.file.stem().string()}) {
      if (const auto path = file_beside(request.file, name + ".ang")) return read_angle_file(*path, views);
    }
    findings.add(
        Severity::warning, "angles_assumed",
        "AngleFile_Use is set, but the .ang file is not beside the description, so the steps are taken to be even");
  }
  return even_angles(views, -values.optional_number("XTekCT/InitialAngle").value_or(0),
                     -values.number("XTekCT/AngularStep", -360, 360));
}

/// Nikon moves and tilts the axis, where a circle moves the panel. That differs in the angle at which the rays meet
/// the panel, so a circle will do only within two degrees, and two pixels at the corners.
void place_axis(double shift_mm, double tilt_deg, ScanDescription& scan) {
  Circle& circle = scan.circle;
  const double skew = std::hypot(shift_mm / circle.source_to_axis_mm, radians(tilt_deg));
  const double half_width = scan.columns * scan.pixel_mm[0] / 2;
  const double corner_error_mm = skew * half_width * half_width / circle.source_to_detector_mm;
  if (skew < radians(2) && corner_error_mm < 2 * scan.pixel_mm[0]) {
    scan.is_offset_of_axis = shift_mm != 0;
    scan.panel_offset_mm = circle.offset_mm[0];
    circle.offset_mm[0] -= shift_mm * circle.source_to_detector_mm / circle.source_to_axis_mm;
    circle.offset_mm[1] -= std::tan(radians(tilt_deg)) * circle.source_to_detector_mm;
    return;
  }
  scan.is_offset_of_axis = true;
  const Pose first = pose_on(circle, 0, scan.pixel_mm);
  const Vec3 shift{shift_mm, 0, 0};
  for (const double angle : scan.angles_deg) {
    const auto turned = [&](Vec3 a) {
      return rotated(rotated(a, {1, 0, 0}, radians(tilt_deg)), {0, 0, 1}, radians(angle));
    };
    scan.poses.push_back({turned(first.source - shift), turned(first.center - shift), turned(first.column_step),
                          turned(first.row_step)});
  }
}

void read_nikon_axis(const StatedValues& values, ScanDescription& scan) {
  // Older files state where the axis's shadow lies in the top and the bottom row, in mm on the panel.
  const double top = values.optional_number("XTekCT/CentreOfRotationTop").value_or(0);
  const double bottom = values.optional_number("XTekCT/CentreOfRotationBottom").value_or(0);
  const double reduction = scan.circle.source_to_axis_mm / scan.circle.source_to_detector_mm;
  scan.circle.roll_deg = values.optional_number("XTekCT/ObjectRoll")
                             .value_or(degrees(std::atan2(bottom - top, scan.rows * scan.pixel_mm[1])));
  place_axis(values.optional_number("XTekCT/ObjectOffsetX").value_or((top + bottom) / 2 * reduction),
             values.optional_number("XTekCT/ObjectTilt").value_or(0), scan);
}

}  // namespace

ScanDescription read_nikon(const DescriptionRequest& request) {
  const StatedValues values = StatedValues::of_ini(request.file);
  if (values.has_section("XTekHelixCT")) refuse_trajectory(request, "helical", "it has a section XTekHelixCT");
  if (const double tilt = values.optional_number("XTekCT/ObjectTilt").value_or(0);
      std::abs(tilt) > kLargestAxisTiltDeg) {
    refuse_trajectory(request, "laminographic", fmt::format("ObjectTilt is {:g} degrees", tilt));
  }
  if (const std::string units = values.text("XTekCT/Units"); !units.empty() && lower_case(units) != "mm") {
    values.refuse("XTekCT/Units", fmt::format("is {}, and only mm is supported", in_quotes(units)));
  }
  require_one_part(request);
  // CIL reads the frames from this side, and so does Tomviz, whose volumes were compared with Nikon's own.
  ScanDescription scan{.maker = "Nikon", .is_seen_from_detector = true};
  scan.circle = read_distances(values, "XTekCT/SrcToObject", "XTekCT/SrcToDetector");
  scan.flat = values.number("XTekCT/WhiteLevel", 1e-3, 1e9);
  scan.angles_deg = nikon_angles(request, values, scan.findings);
  const FoundFrames found =
      locate_frames(request, nikon_naming(request, values), static_cast<int>(scan.angles_deg.size()), scan);
  read_nikon_panel(values, found, scan);
  adopt_frame_size(request, found, scan);
  read_nikon_axis(values, scan);
  return scan;
}

}  // namespace conestream
