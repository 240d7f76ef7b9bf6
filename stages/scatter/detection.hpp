#pragma once

#include "stages/scatter/transport.hpp"

/// Rays from points in the body straight to the panel. A CPU takes a bundle of them in its vectors' lanes, and a GPU
/// takes bundles of one.
namespace conestream::scatter {

template <int kLanes>
class RayBundle {
 public:
  /// `from` lies in the body's box, and the ray ends at the box's wall or after `length`.
  CONESTREAM_HD void aim(int lane, const Body& body, Float3 from, Float3 direction, float length) {
    length_[lane] = greater(lesser(body.distance_to_exit(from, direction), length), 0);
    const Float3 start = body.in_voxels(from), way = length_[lane] * direction * body.voxels_per_mm;
    start_[0][lane] = start.x;
    start_[1][lane] = start.y;
    start_[2][lane] = start.z;
    way_[0][lane] = way.x;
    way_[1][lane] = way.y;
    way_[2][lane] = way.z;
  }

  /// Sums the voxels along the rays. All take as many steps as the longest needs.
  CONESTREAM_HD void trace(const Body& body, float step_mm) {
    float longest = 0;
    for (int lane = 0; lane < kLanes; ++lane) longest = greater(length_[lane], longest);
    const int steps = static_cast<int>(longest / step_mm) + 1;
    step_share_ = 1 / static_cast<float>(steps);
    for (int step = 0; step < steps; ++step) {
      const float along = (static_cast<float>(step) + 0.5F) * step_share_;
      for (int lane = 0; lane < kLanes; ++lane) {
        const std::int32_t voxel = body.voxels[body.offset(static_cast<int>(start_[0][lane] + along * way_[0][lane]),
                                                           static_cast<int>(start_[1][lane] + along * way_[1][lane]),
                                                           static_cast<int>(start_[2][lane] + along * way_[2][lane]))];
        values_[lane] += Body::value_of(voxel);
        hardnesses_[lane] += Body::hardness_of(voxel);
      }
    }
  }

  CONESTREAM_HD float depth(int lane, const Body& body, Attenuation attenuation) const {
    return length_[lane] * step_share_ *
           (attenuation.value * body.unit.value * static_cast<float>(values_[lane]) +
            attenuation.hardness * body.unit.hardness * static_cast<float>(hardnesses_[lane]));
  }

 private:
  float start_[3][kLanes], way_[3][kLanes], length_[kLanes];
  int values_[kLanes] = {}, hardnesses_[kLanes] = {};
  float step_share_ = 0;
};

/// What a collision adds to some of its key view's tallies, which lie side by side.
template <int kLanes>
struct Detection {
  int first_tally = 0;
  std::int32_t signals[kLanes];
};

/// The signal per unit of area that a collision is expected to give where these of its kRays rays meet the panel.
template <int kLanes>
CONESTREAM_HD Detection<kLanes> detect(const Scene& scene, Photon photon, int first_ray) {
  const KeyView& view = scene.keys[photon.key];
  const Level& level = scene.levels[photon.level];
  const float shift_x = photon.random.share(), shift_y = photon.random.share();
  const int group =
      static_cast<int>(shift_y * kGroupsAcross) * kGroupsAcross + static_cast<int>(shift_x * kGroupsAcross);
  const float height = dot(view.corner - photon.position, view.normal);

  RayBundle<kLanes> rays;
  float turns[kLanes], per_distance[kLanes];
  for (int lane = 0; lane < kLanes; ++lane) {
    const int ray = first_ray + lane, column = ray % kRaysAcross, row = ray / kRaysAcross;
    const Float3 way = view.on_panel((static_cast<float>(column) + shift_x) / kRaysAcross,
                                     (static_cast<float>(row) + shift_y) / kRaysAcross) -
                       photon.position;
    const float distance = greater(sqrtf(dot(way, way)), 1e-6F);
    per_distance[lane] = 1 / distance;
    const Float3 direction = per_distance[lane] * way;
    turns[lane] = 1 - dot(direction, photon.direction);
    rays.aim(lane, scene.body, photon.position, direction, distance);
  }
  rays.trace(scene.body, scene.step_mm);

  // Without these bounds a collision that touches the panel could give any signal at all.
  const float most_spread = 4 * kBins / view.area;
  constexpr float kMostSignal = 2e9F;
  const float scale = height > 0 ? kTallyScale * photon.weight * view.usual_distance * view.usual_distance : 0;
  const float* const signals = scene.signals + photon.table_row() * kAngles;
  Detection<kLanes> detection;
  detection.first_tally = photon.band * kBins + group * kRays + first_ray;
  for (int lane = 0; lane < kLanes; ++lane) {
    const float turn = turns[lane], cosine = greater(height * per_distance[lane], 1e-6F);
    const Attenuation attenuation{
        level.attenuation.value + turn * (level.per_turn.value + turn * level.per_turn_squared.value),
        level.attenuation.hardness + turn * (level.per_turn.hardness + turn * level.per_turn_squared.hardness)};
    const float spread = cosine * lesser(per_distance[lane] * per_distance[lane], most_spread);
    const float signal = scale * signals[angle_index(turn)] * spread * level.oblique_gain(cosine) *
                         transmission(rays.depth(lane, scene.body, attenuation));
    detection.signals[lane] = static_cast<std::int32_t>(lesser(signal + 0.5F, kMostSignal));
  }
  return detection;
}

/// Looks from several points of a cell at several points of the panel.
CONESTREAM_HD Outlook outlook_from(const Scene& scene, int key, int cell) {
  constexpr int kLooks = 8;
  constexpr float kDeepest = 12;
  const KeyView& view = scene.keys[key];
  const Body& body = scene.body;
  const Cells& cells = scene.cells;
  const int column = cell % cells.columns, row = cell / cells.columns % cells.rows;
  const int slice = cell / (cells.columns * cells.rows);
  const auto point_in_cell = [&](float x, float y, float z) {
    const auto along = [](float place, int shift, float voxels_per_mm, float size_mm) {
      return lesser(greater((place * static_cast<float>(1 << shift) - 1) / voxels_per_mm, 0), size_mm);
    };
    return Float3{along(static_cast<float>(column) + x, cells.shift_x, body.voxels_per_mm.x, body.size_mm.x),
                  along(static_cast<float>(row) + y, cells.shift_y, body.voxels_per_mm.y, body.size_mm.y),
                  along(static_cast<float>(slice) + z, cells.shift_z, body.voxels_per_mm.z, body.size_mm.z)};
  };

  RayBundle<kLooks> rays;
  for (int look = 0; look < kLooks; ++look) {
    const auto spread = [&](int stride) { return (static_cast<float>(look * stride % kLooks) + 0.5F) / kLooks; };
    const Float3 from = point_in_cell(spread(3), spread(5), spread(7));
    const Float3 way = view.on_panel(spread(1), spread(3)) - from;
    const float distance = greater(sqrtf(dot(way, way)), 1e-6F);
    rays.aim(look, body, from, (1 / distance) * way, distance);
  }
  rays.trace(body, 2 * scene.step_mm);
  float passed = 0;
  for (int look = 0; look < kLooks; ++look) {
    passed += transmission(rays.depth(look, body, scene.levels[scene.usual_level].attenuation)) / kLooks;
  }

  const float distance = view.effective_distance(point_in_cell(0.5F, 0.5F, 0.5F));
  return {lesser(-logf(passed), kDeepest), 2 * logf(distance / view.usual_distance)};
}

}  // namespace conestream::scatter
