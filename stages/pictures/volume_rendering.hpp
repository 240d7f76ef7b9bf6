#pragma once

#include <array>
#include <cmath>

#include "core/rgb.hpp"
#include "stages/pictures/bricks.hpp"
#include "stages/pictures/look.hpp"
#include "stages/pictures/surface.hpp"

namespace conestream {

/// Bone, metal and regions, lit and laid over each other from the front to the back.
struct VolumeRendering {
  static constexpr int kMostRegions = 8;

  struct TintedSurface {
    MaskSurface surface;
    Float3 colour{};
  };

  ValueField field;  ///< In Hounsfield units.
  Bricks bricks;
  Rays rays;
  Look look;
  std::array<TintedSurface, kMostRegions> regions{};
  int region_count = 0;

  CONESTREAM_HD Rgb operator()(int column, int row) const {
    SightLine ray = rays.through(column, row, field.box);
    const RegionHit region = nearest_region(ray, column, row);
    // A bone's blurred edge lies just outside its region, and would hide the region's colour.
    constexpr float kBlurSteps = 2;
    if (region.exists) ray.samples = static_cast<int>(region.sample - kBlurSteps);
    Light light = gather(ray, /*shows_cut=*/!region.is_cut);
    if (region.exists) {
      constexpr float kLeastShown = 0.3F;  // So a region can be found behind other bones.
      const float shown = std::max(light.clearness, kLeastShown);
      light.colour = moved(moved({}, 1 - shown + light.clearness, light.colour), shown, region.colour);
    }
    return {to_byte(light.colour[0]), to_byte(light.colour[1]), to_byte(light.colour[2])};
  }

 private:
  /// What a ray has met so far.
  struct Light {
    Float3 colour{};
    float clearness = 1;

    CONESTREAM_HD void add(Float3 behind, float opacity) {
      colour = moved(colour, clearness * opacity, behind);
      clearness *= 1 - opacity;
    }
  };

  struct RegionHit {
    bool exists = false, is_cut = false;
    float sample = 0;
    Float3 colour{};
  };

  CONESTREAM_HD RegionHit nearest_region(const SightLine& ray, int column, int row) const {
    RegionHit nearest;
    for (int each = 0; each < region_count; ++each) {
      const auto& [surface, colour] = regions[each];
      const SurfaceHit hit = surface.first_hit(rays, column, row);
      const float sample = dot(moved(hit.place, -1, ray.start), rays.depth_mm) / rays.step_mm();
      if (!hit.exists || (nearest.exists && sample >= nearest.sample)) continue;
      nearest = {true, hit.is_cut, sample, shaded(colour, hit.place, surface.normal(rays, hit), 0.25F)};
    }
    return nearest;
  }

  CONESTREAM_HD Float3 shaded(Float3 colour, Float3 place, Float3 normal, float gloss) const {
    constexpr float kFarDimming = 0.35F;
    return moved({}, 1.1F - kFarDimming * rays.depth(place, field.box), Look::lit(colour, normal, gloss));
  }

  /// Voxels without a value count as air.
  CONESTREAM_HD float value_at(Float3 place) const { return clamped(field.linear(place), -1000, 1e6F); }

  CONESTREAM_HD Light gather(const SightLine& ray, bool shows_cut) const {
    constexpr float kOpaque = 0.02F;
    Light light;
    if (ray.is_cut && shows_cut) add_cut_face(value_at(rays.point(ray, ray.entry)), light);
    float before = 0;
    int after_before = -1;  // The sample that follows the one whose value is `before`.
    for (int n = 0; n < ray.samples && light.clearness > kOpaque; ++n) {
      const Float3 place = rays.point(ray, n);
      // The step out of bone into an empty brick counts too.
      if (n != after_before || before < look.threshold) {
        if (const int empty = bricks.samples_below(look.threshold, field, place, rays.step); empty > 0) {
          n += empty - 1;
          continue;
        }
      }
      if (n != after_before) before = value_at(rays.point(ray, n > 0 ? n - 1 : ray.entry));
      const float value = value_at(place);
      if (value >= look.threshold || before >= look.threshold) add_step(place, before, value, light);
      before = value;
      after_before = n + 1;
    }
    return light;
  }

  /// Where the clipping plane cuts bone, it shows the values as a slice would.
  CONESTREAM_HD void add_cut_face(float value, Light& light) const {
    if (value >= Look::kMetal) return light.add(Look::metal_colour(), 1);
    if (look.is_glass) return;
    const float brightness = 0.5F + 0.5F * clamped((value - look.threshold) / 1000, 0, 1);
    light.add(moved({}, brightness, look.bone_colour(value)), look.presence(value + Look::kRampWidth / 2));
  }

  /// Adds the step that ends at `place`, over which the value goes from `before` to `value`.
  CONESTREAM_HD void add_step(Float3 place, float before, float value, Light& light) const {
    const bool meets_metal = look.is_glass && value >= Look::kMetal;
    const float change = std::abs(look.presence(value) - look.presence(before));
    if (look.is_glass && !meets_metal && change < 0.03F) return;

    const float level = meets_metal ? Look::kMetal : look.threshold + Look::kRampWidth / 2;
    const float back = value != before ? clamped((value - level) / (value - before), 0, 1) : 0;
    const Float3 surface = moved(place, -back, rays.step), gradient = field.gradient(surface);
    const Float3 normal = rays.normal_in_view(gradient);
    if (meets_metal) return light.add(shaded(Look::metal_colour(), surface, normal, 0.6F), 1);
    if (look.is_glass) {
      const float grazing = 1 + normal[2];  // Glass shows most where it is seen edge on.
      return light.add(look.bone_colour(level + Look::kRampWidth), change * (0.05F + 0.4F * grazing * grazing));
    }

    // The blurred edge of metal has the values of bone. What lies just under the surface tells the two apart.
    constexpr float kLookVoxels = 1.5F, kOpacityPerMm = 2.5F;
    const float slope = std::sqrt(dot(gradient, gradient));
    const float under = slope > 0 ? value_at(moved(surface, kLookVoxels / slope, gradient)) : value;
    const bool is_metal = under >= Look::kMetal;
    const Float3 colour = is_metal ? Look::metal_colour() : look.bone_colour(under);
    const float opacity = 1 - std::exp(-kOpacityPerMm * rays.step_mm() * look.mean_presence(before, value));
    light.add(shaded(colour, surface, normal, is_metal ? 0.6F : 0.12F), opacity);
  }
};

}  // namespace conestream
