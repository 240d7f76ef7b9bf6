#include "stages/scatter/set_up.hpp"

#include <algorithm>

#include "stages/scatter/lit_area.hpp"

namespace conestream::scatter {
namespace {

/// The part of `lit` on which the box's shadow can fall.
Window shaded_part(Window lit, const Pose& pose, int columns, int rows, const Grid& box) {
  const Vec3 normal = cross(pose.column_step, pose.row_step);
  std::vector<Vec3> shadow;
  for (int corner = 0; corner < 8; ++corner) {
    const Vec3 point = box.position((corner & 1) * box.size[0] - 0.5, (corner >> 1 & 1) * box.size[1] - 0.5,
                                    (corner >> 2) * box.size[2] - 0.5);
    const bool is_before_source = dot(point - pose.source, normal) * dot(pose.center - pose.source, normal) > 0;
    if (!is_before_source) return lit;
    const auto [column, row] = pose.project(point, columns, rows);
    shadow.push_back({(column + 0.5) / columns, (row + 0.5) / rows});
  }
  const auto narrow_to_shadow = [&](float& first, float& size, double Vec3::* axis) {
    const auto [least, most] = std::ranges::minmax(shadow, {}, axis);
    const float last = lesser(first + size, static_cast<float>(most.*axis));
    first = greater(first, static_cast<float>(least.*axis));
    size = greater(last - first, 0);
  };
  narrow_to_shadow(lit.left, lit.width, &Vec3::x);
  narrow_to_shadow(lit.top, lit.height, &Vec3::y);
  return lit;
}

Cells cells_of(const Grid& box) {
  constexpr int kMostAcross = 28;
  std::array<int, 3> shifts{}, counts{};
  for (int axis = 0; axis < 3; ++axis) {
    const int last_voxel = box.size[axis] + 1;
    while (last_voxel >> shifts[axis] >= kMostAcross) ++shifts[axis];
    counts[axis] = (last_voxel >> shifts[axis]) + 1;
  }
  return {shifts[0], shifts[1], shifts[2], counts[0], counts[1], counts[0] * counts[1] * counts[2]};
}

/// Steps of an optical depth d make transmission too high by about d^2 / 12.
float step_for(const Body& body, const Level& level) {
  constexpr float kDepthPerStep = 0.2F, kFewestSteps = 32, kMostSteps = 256;
  const float diagonal = std::sqrt(dot(body.size_mm, body.size_mm));
  return std::clamp(kDepthPerStep / body.typical_per_mm(level), diagonal / kMostSteps, diagonal / kFewestSteps);
}

}  // namespace

KeyView key_view(const Pose& pose, const OpenField& lit, int columns, int rows, const PackedBody& body) {
  const auto on_panel = [&](int column, int row) {
    return body.from_world(pose.pixel(column - 0.5, row - 0.5, columns, rows));
  };
  const Vec3 source = body.from_world(pose.source), corner = on_panel(0, 0);
  const Vec3 across = on_panel(columns, 0) - corner, down = on_panel(0, rows) - corner, normal = cross(across, down);
  KeyView view{.source = single(source),
               .corner = single(corner),
               .across = single(across),
               .down = single(down),
               .normal = single(normalized(dot(normal, corner - source) * normal)),
               .area = static_cast<float>(norm(normal)),
               .lit = lit,
               .aim = shaded_part(lit_area(lit, columns, rows).bounds, pose, columns, rows, body.grid())};
  view.usual_distance = view.effective_distance(0.5F * body.body().size_mm);
  return view;
}

Scene scene_of(const PackedBody& body, const CrossSections& tables, std::span<const Emission> emissions,
               std::span<const KeyView> keys, int columns, int rows) {
  Scene scene{.body = body.body(),
              .levels = tables.levels.data(),
              .deflections = tables.deflections.data(),
              .signals = tables.signals.data(),
              .emissions = emissions.data(),
              .level_count = static_cast<int>(emissions.size()),
              .keys = keys.data(),
              .key_count = static_cast<int>(keys.size()),
              .columns = columns,
              .rows = rows,
              .cells = cells_of(body.grid())};
  std::ranges::transform(material_knots(), scene.knots, &Attenuation::value);
  const auto is_in_lower_part = [](const Emission& emission) { return emission.share_below < 0.6F; };
  scene.usual_level = static_cast<int>(std::ranges::count_if(emissions, is_in_lower_part)) - 1;
  const Level& usual = tables.levels[scene.usual_level];
  scene.usual_stopped_share = 1 - transmission(usual.panel_depth);
  scene.step_mm = step_for(scene.body, usual);
  return scene;
}

std::vector<Bins> scatter_by_band(const Scene& scene, const KeyView& view, std::span<const std::int64_t> tallies,
                                  int photons) {
  std::vector<Bins> bands(scene.band_count());
  if (view.boost == 0) return bands;
  // A photon stands for its part of the area aimed at, and a bin sees the collisions of one group.
  const double area_per_photon = double{view.area} * view.aim.width * view.aim.height / photons;
  const double scale = area_per_photon * kGroups / kTallyScale / view.boost / view.usual_distance / view.usual_distance;
  for (int row = 0; row < kBinsAcross; ++row) {
    for (int column = 0; column < kBinsAcross; ++column) {
      const int group = row % kGroupsAcross * kGroupsAcross + column % kGroupsAcross;
      const int ray = row / kGroupsAcross * kRaysAcross + column / kGroupsAcross;
      const Float3 middle = view.on_panel((column + 0.5F) / kBinsAcross, (row + 0.5F) / kBinsAcross);
      const float cosine = dot(normalized(middle - view.source), view.normal);
      for (int band = 0; band < scene.band_count(); ++band) {
        const std::int64_t tally = tallies[band * kBins + group * kRays + ray];
        if (tally == 0) continue;
        const Level& level = scene.levels[std::min(band * kLevelsPerBand + kLevelsPerBand / 2, scene.level_count - 1)];
        const float in_air = cosine * cosine * cosine * level.oblique_gain(cosine);
        bands[band][row * kBinsAcross + column] = static_cast<float>(scale * static_cast<double>(tally) / in_air);
      }
    }
  }
  return bands;
}

}  // namespace conestream::scatter
