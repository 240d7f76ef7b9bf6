#include <algorithm>

#include "config/limits.hpp"
#include "config/sections.hpp"
#include "io/images/bad_pixel_map.hpp"
#include "io/images/frame_source.hpp"

namespace conestream {
namespace {

template <class T>
Image<T> with_detector_size(Image<T> image, const Setting& setting, const Detector& detector) {
  if (image.columns != detector.columns || image.rows != detector.rows) {
    setting.refuse(fmt::format("{} has {}x{} pixels, but the detector has {}x{}", setting.text(), image.columns,
                               image.rows, detector.columns, detector.rows));
  }
  return image;
}

/// A number, a picture, or frames to average.
Image<float> read_level(const Setting& setting, const Detector& detector) {
  if (!setting) return {};
  if (setting.is_number()) return {detector.columns, detector.rows, static_cast<float>(setting.number(limits::kLevel))};
  const auto average = [](const std::filesystem::path& path) { return mean_of(FrameSource(path)); };
  return with_detector_size(setting.read_file(average), setting, detector);
}

FlatField read_flat_field(const Setting& section, const Detector& detector) {
  FlatField field{read_level(section["dark"], detector), read_level(section["flat"], detector)};
  if (const Setting dose = section["flat_dose"]) field.dose = dose.number({1e-12, 1e12});
  std::size_t unlit = 0;
  for (std::size_t pixel = 0; pixel < field.flat.pixels.size(); ++pixel) {
    if (!(field.flat.pixels[pixel] > (field.dark.empty() ? 0 : field.dark.pixels[pixel]))) ++unlit;
  }
  if (!field.flat.empty() && unlit == field.flat.pixels.size()) {
    section["flat"].refuse("it is nowhere brighter than detector.dark. Are the two swapped?");
  }
  return field;
}

Rectangle read_air_region(const Setting& setting, const Detector& detector) {
  const std::vector<Setting> items = setting.items(4, 4);
  const Rectangle region{items[0].whole({0, kMaxFrameSide}), items[1].whole({0, kMaxFrameSide}),
                         items[2].whole({1, kMaxFrameSide}), items[3].whole({1, kMaxFrameSide})};
  if (region.column + region.width > detector.columns || region.row + region.height > detector.rows) {
    setting.refuse(fmt::format("[column, row, width, height] reaches beyond the detector's {}x{} pixels",
                               detector.columns, detector.rows));
  }
  return region;
}

}  // namespace

Detector read_detector(const Setting& section) {
  section.allow_keys({"columns", "rows", "pixel_mm", "values", "dark", "flat", "flat_dose", "bad_pixels", "air_region",
                      "transpose", "flip_columns", "flip_rows", "binning"});
  Detector detector;
  detector.columns = section["columns"].whole(limits::kDetectorSide);
  detector.rows = section["rows"].whole(limits::kDetectorSide);
  std::ranges::copy(section["pixel_mm"].one_or_each(2, limits::kPitchMm), detector.pixel_mm.begin());
  if (const Setting values = section["values"]) {
    detector.values = static_cast<Values>(values.one_of({"intensity", "line_integrals"}));
  }
  if (detector.values == Values::line_integrals) {
    for (const std::string_view key : {"dark", "flat", "flat_dose"}) {
      if (section[key]) section[key].refuse("contradicts 'values: line_integrals', which are already corrected");
    }
  }
  detector.flat_field = read_flat_field(section, detector);
  if (const Setting map = section["bad_pixels"]) {
    detector.bad_pixels = with_detector_size(map.read_file(read_bad_pixel_map), map, detector);
    const std::size_t bad = std::ranges::count(detector.bad_pixels.pixels, 1);
    if (2 * bad > detector.bad_pixels.pixels.size()) map.refuse("it marks most pixels as bad. Non-zero means bad");
  }
  if (const Setting region = section["air_region"]) detector.air_region = read_air_region(region, detector);
  const auto is_on = [&](std::string_view key) { return section[key] && section[key].flag(); };
  detector.orientation = {is_on("transpose"), is_on("flip_columns"), is_on("flip_rows")};
  if (const Setting binning = section["binning"]) {
    detector.binning = binning.whole(limits::binning(detector.columns, detector.rows));
  }
  return detector;
}

}  // namespace conestream
