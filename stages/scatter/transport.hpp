#pragma once

#include "stages/scatter/scene.hpp"

/// Follows photons through the body. A flight does not end at one collision. It crosses the whole body, and leaves
/// collisions along its way, as many as each stretch is likely to matter to the panel. Their weights make up for that.
namespace conestream::scatter {

/// A photon at a collision, with the direction and the energy that it came with, or at the start of a flight.
struct alignas(16) Photon {
  Random random;
  Float3 position, direction;
  float weight = 0;
  float worth = 0;  ///< Its weight, times the share of it that would get straight out to the panel.
  std::int16_t key = 0, level = 0, band = 0, material = 0;

  CONESTREAM_HD int table_row() const { return level * kMaterials + material; }
};

/// Importance falls more slowly with depth than transmission does, because scattered photons get through as well.
constexpr float kImportancePerDepth = 0.8F;

/// Scales the chance that a collision is traced to the panel. It balances the time for flights with that for rays.
constexpr float kDetectionRate = 1.2F;

/// Picks one of the two materials that a voxel is a mix of, by their shares of its attenuation.
CONESTREAM_HD int pick_material(const Scene& scene, const Level& level, float value, float draw) {
  if (value <= scene.knots[0]) return 0;
  int upper = 1;
  while (upper < kMaterials - 1 && value > scene.knots[upper]) ++upper;
  const float of_upper = (value - scene.knots[upper - 1]) * level.per_mm[upper];
  const float of_lower = (scene.knots[upper] - value) * level.per_mm[upper - 1];
  return draw * (of_upper + of_lower) < of_upper ? upper : upper - 1;
}

/// Flies for `length`, and calls `collide` with each collision. They come at even intervals of importance, of which
/// `progress` of the first has passed. Returns how many there are on average.
template <class Collide>
CONESTREAM_HD float fly(const Scene& scene, Photon photon, float length, float progress, const Collide& collide) {
  // These bound the work of a photon that turns out to matter far more than was thought, or not at all.
  constexpr float kMostPerStep = 16, kOpaque = 30;
  const Body& body = scene.body;
  const Level& level = scene.levels[photon.level];
  const Outlook* const outlooks = scene.outlooks + photon.key * scene.cells.count;
  const float softness = lesser(body.typical_per_mm(level) / body.typical_per_mm(scene.levels[scene.usual_level]), 2);
  const float energy = photon.weight * level.kev;

  const int steps = static_cast<int>(length / scene.step_mm) + 1;
  const float step_mm = length / static_cast<float>(steps), jitter = photon.random.share();
  const float per_value = level.attenuation.value * body.unit.value * step_mm;
  const float per_hardness = level.attenuation.hardness * body.unit.hardness * step_mm;
  const Float3 stride = step_mm * photon.direction * body.voxels_per_mm;
  Float3 at = body.in_voxels(photon.position) + jitter * stride;

  float depth = 0, expected = 0;
  for (int step = 0; step < steps && depth < kOpaque; ++step, at = at + stride) {
    const int i = static_cast<int>(at.x), j = static_cast<int>(at.y), k = static_cast<int>(at.z);
    const std::int32_t voxel = body.voxels[body.offset(i, j, k)];
    const Outlook outlook = outlooks[scene.cells.of_voxel(i, j, k)];
    const float thickness = per_value * Body::value_of(voxel) + per_hardness * Body::hardness_of(voxel);
    const float depth_here = depth + jitter * thickness, depth_out = softness * outlook.depth;
    const float unimportance = kImportancePerDepth * depth_out + outlook.remoteness;
    const float count = lesser(energy * thickness * rough_transmission(depth_here + unimportance), kMostPerStep);
    depth += thickness;
    expected += count;
    progress += count;
    while (progress >= 1) {
      progress -= 1;
      Photon collision = photon;
      collision.random = {photon.random.bits()};
      collision.position = photon.position + ((static_cast<float>(step) + jitter) * step_mm) * photon.direction;
      collision.weight = photon.weight * thickness * transmission(depth_here) / count;
      collision.worth = collision.weight * rough_transmission(depth_out + outlook.remoteness);
      const float value = body.unit.value * Body::value_of(voxel);
      collision.material = static_cast<std::int16_t>(pick_material(scene, level, value, photon.random.share()));
      collide(collision);
    }
  }
  return expected;
}

CONESTREAM_HD int pick_level(const Scene& scene, float draw) {
  int low = 0, high = scene.level_count;
  while (high - low > 1) {
    const int middle = (low + high) / 2;
    (scene.emissions[middle].share_below <= draw ? low : high) = middle;
  }
  return low;
}

CONESTREAM_HD bool is_lit(const OpenField& lit, float column, float row) {
  for (int edge = 0; edge < lit.edge_count; ++edge) {
    if (lit.edges[edge](column, row) < 0) return false;
  }
  return true;
}

/// Sends a key view's photon of this number from the tube. Returns how many collisions it makes on average.
template <class Collide>
CONESTREAM_HD float emit(const Scene& scene, int key, int number, const Collide& collide) {
  const KeyView& view = scene.keys[key];
  // Any run of these photons covers its four choices evenly. The steps are powers of the root of x^4 + x^5 = 1.
  Random shifts{static_cast<std::uint64_t>(key)};
  const auto evenly = [&](std::uint32_t step) {
    return Random::share_of(static_cast<std::uint32_t>(shifts.bits()) + step * static_cast<std::uint32_t>(number));
  };
  const float x = view.aim.left + view.aim.width * evenly(0xdb4f0b91);
  const float y = view.aim.top + view.aim.height * evenly(0xbbe05633);
  if (!is_lit(view.lit, x * scene.columns - 0.5F, y * scene.rows - 0.5F)) return 0;
  const int level = pick_level(scene, evenly(0xa0f2ec75));
  const float progress = evenly(0x89e18285);

  const Float3 ray = view.on_panel(x, y) - view.source, direction = normalized(ray);
  const float entry = greater(-scene.body.distance_to_exit(view.source, -1 * direction), 0);
  const float length = lesser(scene.body.distance_to_exit(view.source, direction), dot(ray, direction)) - entry;
  if (!(length > 0)) return 0;

  // The tube shines alike in all directions, so less falls on the panel where it is further and aslant.
  const float cosine = dot(direction, view.normal);
  Photon photon;
  photon.random = {Random{shifts.bits() + number}.bits()};
  photon.position = view.source + entry * direction;
  photon.direction = direction;
  photon.weight = view.boost * scene.emissions[level].photons * cosine * cosine * cosine;
  photon.key = static_cast<std::int16_t>(key);
  photon.level = static_cast<std::int16_t>(level);
  photon.band = static_cast<std::int16_t>(level / kLevelsPerBand);
  return fly(scene, photon, length, progress, collide);
}

/// Turns a unit vector away from itself, towards the side that `azimuth` names.
CONESTREAM_HD Float3 deflected(Float3 a, float turn, float azimuth) {
  // Two unit vectors across `a`, as by Duff and others (2017).
  const float sign = copysignf(1, a.z), scale = -1 / (sign + a.z), mixed = a.x * a.y * scale;
  const Float3 first{1 + sign * a.x * a.x * scale, sign * mixed, -sign * a.x};
  const Float3 second{mixed, sign + a.y * a.y * scale, -a.y};
  const float sine = sqrtf(greater(turn * (2 - turn), 0));
  return normalized((1 - turn) * a + (sine * cosf(azimuth)) * first + (sine * sinf(azimuth)) * second);
}

/// Scatters a photon at its collision. Calls `detect` if the collision is among those to be traced to the panel, and
/// `collide` with each collision of the flight that follows.
template <class Detect, class Collide>
CONESTREAM_HD void scatter_at(const Scene& scene, Photon photon, const Detect& detect, const Collide& collide) {
  // The panel is wide, so its signal is never that of the narrow forward peak alone.
  constexpr float kLeastTurn = 0.02F, kSphere = 4 * std::numbers::pi_v<float>;
  const Level& level = scene.levels[photon.level];
  const Float3 to_panel = normalized(scene.keys[photon.key].on_panel(0.5F, 0.5F) - photon.position);
  const int angle = angle_index(1 - dot(to_panel, photon.direction) + kLeastTurn);
  const float signal = scene.signals[photon.table_row() * kAngles + angle] / scene.usual_stopped_share;
  const float chance = lesser(kDetectionRate * kSphere * signal * photon.worth, 1);
  if (photon.random.share() < chance) {
    Photon detected = photon;
    detected.random = {photon.random.bits()};
    detected.weight /= chance;
    detect(detected);
  }

  const float place = photon.random.share() * kQuantiles;
  const int quantile = static_cast<int>(place);
  const float within = place - static_cast<float>(quantile);
  const Deflection* const around = scene.deflections + photon.table_row() * (kQuantiles + 1) + quantile;
  const float turn = around[0].turn + within * (around[1].turn - around[0].turn);
  const float lost = around[0].levels_lost + within * (around[1].levels_lost - around[0].levels_lost);

  // Rounding at random keeps the mean energy.
  photon.level = static_cast<std::int16_t>(photon.level - static_cast<int>(lost + photon.random.share()));
  if (photon.level < 0) return;
  photon.direction = deflected(photon.direction, turn, 2 * std::numbers::pi_v<float> * photon.random.share());

  // Flights away from the panel matter less, so some are dropped and the others stand in for them.
  const float kept = lesser(0.7F + 0.45F * dot(to_panel, photon.direction), 1);
  if (photon.random.share() >= kept) return;
  photon.weight *= level.survival[photon.material] / kept;
  const float length = greater(scene.body.distance_to_exit(photon.position, photon.direction), 0);
  const float progress = photon.random.share();
  fly(scene, photon, length, progress, collide);
}

}  // namespace conestream::scatter
