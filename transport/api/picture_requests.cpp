#include "transport/api/picture_requests.hpp"

#include <algorithm>
#include <charconv>

#include "core/error.hpp"
#include "core/support/text.hpp"
#include "service/monitor/upright.hpp"

namespace conestream {
namespace {

constexpr int kLargestSide = 2048;
constexpr double kUsualWaterPerMm = 0.02;

const char* first_given(const ApiRequest& request, std::initializer_list<const char*> names) {
  const auto* const found = std::ranges::find_if(names, [&](const char* name) { return request.query.contains(name); });
  return found == names.end() ? nullptr : *found;
}

Vec3 needed_vector(const ApiRequest& request, const char* name, const char* needed_by) {
  if (const std::optional<Vec3> vector = request.vector(name)) return *vector;
  throw InputError("'{}' needs '{}' too", needed_by, name);
}

std::optional<PicturePlane> plane_of(const ApiRequest& request, const Grid& grid) {
  const char* const given =
      first_given(request, {"center", "right", "down", "pixel_mm", "thickness_mm", "slab", "interpolation"});
  if (!given) return std::nullopt;
  PicturePlane plane{needed_vector(request, "center", given), needed_vector(request, "right", given),
                     needed_vector(request, "down", given)};
  if (const char* const other = first_given(request, {"plane", "index"})) {
    throw InputError("'{}' and 'center' both say where the slice lies: give only one", other);
  }
  const Vec3 voxel_mm = grid.voxel_mm();
  plane.pixel_mm = request.number("pixel_mm").value_or(std::min({voxel_mm.x, voxel_mm.y, voxel_mm.z}));
  plane.columns = request.whole_number("columns", 1, kLargestSide).value_or(plane.columns);
  plane.rows = request.whole_number("rows", 1, kLargestSide).value_or(plane.rows);
  plane.thickness_mm = request.number("thickness_mm").value_or(0);
  if (request.choice("slab", {"mean", "maximum"}) == 1) plane.slab = SlabMode::maximum;
  if (request.choice("interpolation", {"linear", "nearest"}) == 1) plane.interpolation = Interpolation::nearest;
  return plane;
}

template <class Source>
auto layer_of_voxels(const ApiRequest& request, Renderer& renderer, const Source& source, const Grid& grid) {
  const WorldAxes axes(grid);
  const int plane = request.choice("plane", {"sagittal", "coronal", "axial"}).value_or(2);
  const int count = axes.size()[plane];
  return axes.slice(static_cast<Plane>(plane), request.whole_number("index", 0, count - 1).value_or(count / 2),
                    [&](int axis, int index) { return renderer.slice(source, axis, index); });
}

/// From six hexadecimal digits.
std::optional<Rgb> parse_colour(std::string_view text) {
  unsigned bits = 0;
  const char* const end = text.data() + text.size();
  if (text.size() != 6 || std::from_chars(text.data(), text.data() + text.size(), bits, 16).ptr != end)
    return std::nullopt;
  const auto byte = [&](int shift) { return static_cast<std::uint8_t>(bits >> shift); };
  return Rgb{byte(16), byte(8), byte(0)};
}

}  // namespace

bool asks_for_slab(const ApiRequest& request) { return request.number("thickness_mm").value_or(0) > 0; }

Image<float> requested_slice(const ApiRequest& request, Renderer& renderer, const ScaledVolume& source) {
  if (const auto plane = plane_of(request, source.volume.grid)) return renderer.slice(source, *plane);
  return layer_of_voxels(request, renderer, source, source.volume.grid);
}

Image<std::uint8_t> requested_slice(const ApiRequest& request, Renderer& renderer, const Mask& mask) {
  if (const auto plane = plane_of(request, mask.grid)) return renderer.slice(mask, *plane);
  Image<std::uint8_t> picture = layer_of_voxels(request, renderer, mask, mask.grid);
  for (std::uint8_t& pixel : picture.pixels) pixel *= 255;
  return picture;
}

Camera camera_of(const ApiRequest& request) {
  Camera camera;
  camera.azimuth_deg = request.number("azimuth").value_or(camera.azimuth_deg);
  camera.elevation_deg = request.number("elevation").value_or(camera.elevation_deg);
  camera.zoom = request.number("zoom").value_or(camera.zoom);
  camera.columns = request.whole_number("columns", 1, kLargestSide).value_or(camera.columns);
  camera.rows = request.whole_number("rows", 1, kLargestSide).value_or(camera.rows);
  camera.center = request.vector("center");
  if (const char* const given = first_given(request, {"clip_point", "clip_normal"})) {
    camera.clip = {needed_vector(request, "clip_point", given), needed_vector(request, "clip_normal", given)};
  }
  return camera;
}

Scene scene_of(const ApiRequest& request, const std::function<Region(std::string_view)>& find_region) {
  Scene scene{.threshold_hu = request.number("threshold")};
  if (request.choice("preset", {"bone", "metal"}) == 1) scene.preset = Scene::Preset::metal;
  const auto regions = request.query.find("regions");
  if (regions == request.query.end()) return scene;
  for (const std::string_view entry : words_of(regions->second, ",")) {
    const std::vector<std::string_view> parts = words_of(entry, ":");
    const std::optional<Rgb> colour = parts.size() == 2 ? parse_colour(parts[1]) : std::nullopt;
    if (!colour) throw InputError("'regions' must hold an id and a colour, as 3:38d9c4, not {}", in_quotes(entry));
    scene.regions.push_back({find_region(parts[0]), *colour});
  }
  return scene;
}

ScaledVolume in_hounsfield_units(const ApiRequest& request, const Volume& volume) {
  const double water_per_mm = request.number("water_per_mm").value_or(kUsualWaterPerMm);
  if (water_per_mm <= 0) throw InputError("'water_per_mm' must be above 0, not {}", water_per_mm);
  return {volume, 1000 / water_per_mm, -1000};
}

}  // namespace conestream
