#pragma once

#include <cmath>
#include <cstdint>

#include "stages/pictures/fields.hpp"
#include "stages/pictures/rays.hpp"

namespace conestream {

struct SurfaceHit {
  bool exists = false;
  bool is_cut = false;  ///< Whether the clipping plane has laid the inside open here.
  Float3 place{};
};

/// The outside of a region.
struct MaskSurface {
  MaskField mask;
  Box bounds;

  CONESTREAM_HD SurfaceHit first_hit(const Rays& rays, int column, int row) const {
    const SightLine ray = rays.through(column, row, bounds);
    const auto is_inside = [&](float sample) { return mask.has(nearest_voxel(rays.point(ray, sample))); };
    if (ray.is_cut && is_inside(ray.entry)) return {true, true, rays.point(ray, ray.entry)};
    for (int n = 0; n < ray.samples; ++n) {
      if (!is_inside(n)) continue;
      float entry = n;
      for (int parts = 2; parts <= 16; parts *= 2) {
        const float back = 1.0F / parts;
        if (is_inside(entry - back)) entry -= back;
      }
      return {true, false, rays.point(ray, entry)};
    }
    return {};
  }

  /// The gradient of the blurred mask, which hides the voxels' steps.
  CONESTREAM_HD Float3 inward(Float3 place) const {
    constexpr int kReach = 3;
    constexpr float kRadiusSquared = (kReach + 0.5F) * (kReach + 0.5F);
    const Index3 center = nearest_voxel(place);
    Float3 sum{};
    for (int k = center[2] - kReach; k <= center[2] + kReach; ++k) {
      for (int j = center[1] - kReach; j <= center[1] + kReach; ++j) {
        for (int i = center[0] - kReach; i <= center[0] + kReach; ++i) {
          const Float3 offset{i - place[0], j - place[1], k - place[2]};
          const float weight = kRadiusSquared - dot(offset, offset);
          if (weight > 0 && mask.has({i, j, k})) sum = moved(sum, weight, offset);
        }
      }
    }
    return sum;
  }

  CONESTREAM_HD Float3 normal(const Rays& rays, const SurfaceHit& hit) const {
    return rays.normal_in_view(hit.is_cut ? rays.clip_normal : inward(hit.place));
  }
};

/// The first voxel of the mask on each ray, lit from the camera.
struct ShadedSurface {
  MaskSurface surface;
  Rays rays;

  CONESTREAM_HD std::uint8_t operator()(int column, int row) const {
    constexpr float kAmbient = 0.18F, kFarDimming = 0.35F;
    const SurfaceHit hit = surface.first_hit(rays, column, row);
    if (!hit.exists) return 0;
    const float facing = -surface.normal(rays, hit)[2];
    const float dimming = kFarDimming * rays.depth(hit.place, surface.bounds);
    return static_cast<std::uint8_t>(1.5F + 254 * (kAmbient + (1 - kAmbient) * facing) * (1 - dimming));
  }
};

}  // namespace conestream
