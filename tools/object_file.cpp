#include "tools/object_file.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "io/dicom/dicom_series.hpp"
#include "io/volumes/volume_file.hpp"

namespace conestream {
namespace {

/// Air is -1000 in Hounsfield units, and no scan has 100 per mm, of either sign.
constexpr float kLargestPerMm = 100;

Volume as_floats(const Volume& given) {
  if (given.type == PixelType::float32) return given;
  const Volume floats = Volume::zeros(given.grid, PixelType::float32);
  visit_pixel_type(given.type,
                   [&]<class T>(T) { std::ranges::copy(given.voxels<T>(), floats.voxels<float>().begin()); });
  return floats;
}

void check_values(std::span<const float> values, bool is_hounsfield, const std::filesystem::path& path,
                  std::string_view advice) {
  if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) {
    throw InputError("{} has voxels that are not finite", path.string());
  }
  const auto [least, most] = std::ranges::minmax(values);
  const std::string range = fmt::format("{} has values from {:.4g} to {:.4g}", path.string(), least, most);
  if (is_hounsfield != (std::max(-least, most) > kLargestPerMm)) {
    throw InputError("{}, which cannot be {}: {}", range, is_hounsfield ? "Hounsfield units" : "attenuation per mm",
                     advice);
  }
  // Many CT files store air as 0. Taken for Hounsfield units, all their air would be water.
  if (is_hounsfield && least >= 0) {
    throw InputError("{}, but a CT has negative ones, since air is -1000 HU: if air is 0 here, subtract the offset",
                     range);
  }
}

}  // namespace

Volume read_any_volume(const std::filesystem::path& path) {
  return has_volume_extension(path) && !std::filesystem::is_directory(path) ? read_volume(path)
                                                                            : read_dicom_series(path);
}

bool holds_hounsfield_units(const Volume& volume) {
  return visit_pixel_type(volume.type, [&]<class T>(T) {
    return std::ranges::any_of(volume.voxels<T>(),
                               [](double value) { return std::abs(value) > kLargestPerMm && std::isfinite(value); });
  });
}

Volume read_object(const std::filesystem::path& path, std::optional<double> water_per_mm,
                   std::optional<PatientPosition> position, std::string_view advice) {
  Volume volume = as_floats(read_any_volume(path));
  check_values(volume.voxels<float>(), water_per_mm.has_value(), path, advice);
  if (water_per_mm) {
    for (float& value : volume.voxels<float>())
      value = static_cast<float>(*water_per_mm * std::max(1 + value / 1000.0, 0.0));
  }
  const auto to_scanner = [&](Vec3 in_patient) {
    const auto along = [&](Vec3 axis) { return dot(in_patient, to_patient(axis, position)); };
    return Vec3{along({1, 0, 0}), along({0, 1, 0}), along({0, 0, 1})};
  };
  volume.grid.origin = to_scanner(volume.grid.origin);
  for (Vec3& step : volume.grid.step) step = to_scanner(step);
  return volume;
}

}  // namespace conestream
