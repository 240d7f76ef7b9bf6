#include <cstring>

#include "journal/fields.hpp"
#include "journal/journal.hpp"

namespace conestream::journal {
namespace {

constexpr std::pair<Values, std::string_view> kValueNames[] = {{Values::intensity, "intensity"},
                                                               {Values::line_integrals, "line_integrals"}};
constexpr std::pair<Window, std::string_view> kWindowNames[] = {{Window::ram_lak, "ram-lak"},
                                                                {Window::shepp_logan, "shepp-logan"},
                                                                {Window::cosine, "cosine"},
                                                                {Window::hamming, "hamming"},
                                                                {Window::hann, "hann"}};
constexpr Names<Values> kValues{kValueNames};
constexpr Names<Window> kWindows{kWindowNames};
constexpr Range kPlaceMm{-1e7, 1e7};  // A distance beyond a position.

Json json_of(Vec3 vector) { return {vector.x, vector.y, vector.z}; }

Vec3 vector_in(const Json& json, Range range) {
  return {number_in(json.at(0), range), number_in(json.at(1), range), number_in(json.at(2), range)};
}

std::array<double, 2> pair_in(const Json& json, Range range) {
  return {number_in(json.at(0), range), number_in(json.at(1), range)};
}

/// Appends the pixels to `data`, and returns where they are.
template <class T>
Json put_image(const Image<T>& image, std::string& data) {
  if (image.empty()) return {};
  Json place{{"shape", {image.rows, image.columns}}, {"offset", data.size()}};
  data.append(reinterpret_cast<const char*>(image.pixels.data()), image.pixels.size() * sizeof(T));
  return place;
}

template <class T>
Image<T> take_image(const Json& place, const Bytes& data) {
  if (place.is_null()) return {};
  const int rows = whole_in(place.at("shape").at(0), limits::kDetectorSide);
  const int columns = whole_in(place.at("shape").at(1), limits::kDetectorSide);
  const auto offset = static_cast<std::size_t>(number_in(place.at("offset"), {0, static_cast<double>(data.size)}));
  const std::size_t bytes = sizeof(T) * rows * columns;
  if (bytes > data.size - offset) throw InputError("an image is cut short");
  Image<T> image(columns, rows);
  std::memcpy(image.pixels.data(), data.view().data() + offset, bytes);
  return image;
}

void put_flat_field(const FlatField& flat_field, Json& json, std::string& data) {
  json["dark"] = put_image(flat_field.dark, data);
  json["flat"] = put_image(flat_field.flat, data);
  json["flat_dose"] = or_null(flat_field.dose);
}

Json json_of(const Detector& detector) {
  const std::optional<Rectangle>& air = detector.air_region;
  return {{"columns", detector.columns},
          {"rows", detector.rows},
          {"pixel_mm", detector.pixel_mm},
          {"values", kValues(detector.values)},
          {"air_region", air ? Json{air->column, air->row, air->width, air->height} : Json()},
          {"transpose", detector.orientation.transpose},
          {"flip_columns", detector.orientation.flip_columns},
          {"flip_rows", detector.orientation.flip_rows},
          {"binning", detector.binning}};
}

Detector parse_detector(const Json& json, const Bytes& data) {
  Detector detector{.columns = whole_in(json.at("columns"), limits::kDetectorSide),
                    .rows = whole_in(json.at("rows"), limits::kDetectorSide),
                    .pixel_mm = pair_in(json.at("pixel_mm"), limits::kPitchMm),
                    .values = kValues.parse(json.at("values")),
                    .flat_field = parse_flat_field(json, data),
                    .bad_pixels = take_image<std::uint8_t>(json.at("bad_pixels"), data),
                    .orientation = {json.at("transpose"), json.at("flip_columns"), json.at("flip_rows")}};
  const double columns = detector.columns, rows = detector.rows;
  detector.binning = whole_in(json.at("binning"), limits::binning(detector.columns, detector.rows));
  if (const Json& air = json.at("air_region"); !air.is_null()) {
    const int column = whole_in(air.at(0), {0, columns - 1}), row = whole_in(air.at(1), {0, rows - 1});
    detector.air_region = {column, row, whole_in(air.at(2), {1, columns - column}),
                           whole_in(air.at(3), {1, rows - row})};
  }
  return detector;
}

Json json_of(const Geometry& geometry) {
  Json json{{"views", geometry.views()}, {"circle", nullptr}};
  if (const std::optional<Circle>& circle = geometry.circle) {
    json["circle"] = {{"source_to_axis_mm", circle->source_to_axis_mm},
                      {"source_to_detector_mm", circle->source_to_detector_mm},
                      {"offset_mm", circle->offset_mm},
                      {"roll_deg", circle->roll_deg}};
  }
  return json;
}

Geometry parse_geometry(const Json& json) {
  Geometry geometry;
  for (const Json& pose : json.at("poses")) {
    geometry.poses.push_back({vector_in(pose.at(0), kPlaceMm), vector_in(pose.at(1), kPlaceMm),
                              vector_in(pose.at(2), kPlaceMm), vector_in(pose.at(3), kPlaceMm)});
  }
  for (const Json& angle : json.at("angles_deg")) geometry.angles_deg.push_back(angle.get<double>());
  whole_in(geometry.poses.size(), {2, limits::kMaxViews});
  if (!geometry.angles_deg.empty() && geometry.angles_deg.size() != geometry.poses.size()) {
    throw InputError("there is not one angle a pose");
  }
  if (const Json& circle = json.at("circle"); !circle.is_null()) {
    geometry.circle = {number_in(circle.at("source_to_axis_mm"), limits::kDistanceMm),
                       number_in(circle.at("source_to_detector_mm"), limits::kDistanceMm),
                       pair_in(circle.at("offset_mm"), limits::kPositionMm),
                       number_in(circle.at("roll_deg"), limits::kAngleDeg)};
  }
  return geometry;
}

Json json_of(const VolumeSettings& volume) {
  const Grid& grid = volume.grid;
  return {{"size", grid.size},
          {"voxel_mm", {grid.step[0].x, grid.step[1].y, grid.step[2].z}},
          {"first_voxel_mm", json_of(grid.origin)},
          {"water_per_mm", or_null(volume.water_per_mm)},
          {"mask_outside", volume.mask_outside}};
}

VolumeSettings parse_volume(const Json& json) {
  const auto side = [&](int axis) { return whole_in(json.at("size").at(axis), limits::kVolumeSide); };
  VolumeSettings volume{Grid::centered({side(0), side(1), side(2)}, vector_in(json.at("voxel_mm"), limits::kPitchMm))};
  volume.grid.origin = vector_in(json.at("first_voxel_mm"), kPlaceMm);
  if (const Json& water = json.at("water_per_mm"); !water.is_null())
    volume.water_per_mm = number_in(water, limits::kWaterPerMm);
  volume.mask_outside = json.at("mask_outside");
  return volume;
}

Json json_of(const Corrections& corrections) {
  return {{"truncation", corrections.truncation},
          {"rings", corrections.rings},
          {"beam_hardening", corrections.beam_hardening}};
}

Corrections parse_corrections(const Json& json) {
  Corrections corrections{json.at("truncation"), json.at("rings")};
  for (const Json& term : json.at("beam_hardening"))
    corrections.beam_hardening.push_back(number_in(term, limits::kBeamHardeningTerm));
  whole_in(corrections.beam_hardening.size(), {0, kMaxBeamHardeningTerms});
  return corrections;
}

}  // namespace

Json summary_of(const Setup& setup) {
  return {{"detector", json_of(setup.detector)},
          {"geometry", json_of(setup.geometry)},
          {"volume", json_of(setup.volume)},
          {"filter", {{"window", kWindows(setup.filter.window)}, {"cutoff", setup.filter.cutoff}}},
          {"corrections", json_of(setup.corrections)}};
}

Record record_of(const Setup& setup) {
  Json json{{"record", "setup"},
            {"protocol", setup.protocol},
            {"patient_position", setup.patient_position ? Json(name_of(*setup.patient_position)) : Json()}};
  json.update(summary_of(setup));
  std::string data;
  put_flat_field(setup.detector.flat_field, json["detector"], data);
  json["detector"]["bad_pixels"] = put_image(setup.detector.bad_pixels, data);
  json["geometry"]["angles_deg"] = setup.geometry.angles_deg;
  Json& poses = json["geometry"]["poses"] = Json::array();
  for (const Pose& pose : setup.geometry.poses) {
    poses.push_back({json_of(pose.source), json_of(pose.center), json_of(pose.column_step), json_of(pose.row_step)});
  }
  return {text_of(json), Bytes::owning(std::move(data))};
}

Setup parse_setup(const Json& json, const Bytes& data) {
  const Json& filter = json.at("filter");
  Setup setup{.protocol = json.at("protocol"),
              .detector = parse_detector(json.at("detector"), data),
              .geometry = parse_geometry(json.at("geometry")),
              .volume = parse_volume(json.at("volume")),
              .filter = {kWindows.parse(filter.at("window")), number_in(filter.at("cutoff"), limits::kCutoff)},
              .corrections = parse_corrections(json.at("corrections"))};
  if (const auto position = optional_at<std::string>(json, "patient_position")) {
    setup.patient_position = parse_patient_position(*position);
  }
  return setup;
}

Record record_of(const FlatField& flat_field) {
  std::string data;
  Json json{{"record", "flat_field"}};
  put_flat_field(flat_field, json, data);
  return {text_of(json), Bytes::owning(std::move(data))};
}

FlatField parse_flat_field(const Json& json, const Bytes& data) {
  return {take_image<float>(json.at("dark"), data), take_image<float>(json.at("flat"), data),
          optional_at<double>(json, "flat_dose")};
}

}  // namespace conestream::journal
