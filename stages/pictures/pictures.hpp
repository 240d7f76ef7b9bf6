#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/mask.hpp"
#include "stages/pictures/rays.hpp"
#include "stages/projection/voxels.hpp"

/// Each kind of picture gives the pixel at a column and a row. The back ends only loop over them.
namespace conestream {

struct ValueScale {
  float scale = 1, offset = 0;

  CONESTREAM_HD float operator()(float voxel) const { return scale * voxel + offset; }
};

struct SlicePlane {
  int axis = 0, index = 0;

  CONESTREAM_HD Index3 voxel(int column, int row) const {
    return axis == 0 ? Index3{index, column, row} : axis == 1 ? Index3{column, index, row} : Index3{column, row, index};
  }
};

struct ValueSlice {
  Voxels<float> voxels;
  ValueScale value;
  SlicePlane plane;

  CONESTREAM_HD float operator()(int column, int row) const { return value(*voxels.at(plane.voxel(column, row))); }
};

struct MaskSlice {
  MaskLayout layout;
  const Word* words = nullptr;
  SlicePlane plane;

  CONESTREAM_HD std::uint8_t operator()(int column, int row) const {
    return layout.is_set(words, plane.voxel(column, row));
  }
};

/// Samples each plane of voxels once, between the four nearest, so that no bright voxel is stepped over.
struct MaximumIntensity {
  Voxels<float> voxels;
  ValueScale value;
  Box box;
  Rays rays;

  CONESTREAM_HD float operator()(int column, int row) const {
    const Ray ray = rays.through(column, row, box);
    const Across u = across((rays.main_axis + 1) % 3, ray), v = across((rays.main_axis + 2) % 3, ray);
    const Across plane = across(rays.main_axis, ray);
    constexpr float kNothing = -std::numeric_limits<float>::infinity();
    float highest = kNothing;
    for (int n = 0; n < ray.samples; ++n) {
      const Between i = u.at(n), j = v.at(n);
      const float* near = voxels.data + plane.at(n).offset + i.offset + j.offset;
      const float sample = value(j.mix(i.mix(near[0], near[i.next]), i.mix(near[j.next], near[j.next + i.next])));
      highest = sample > highest ? sample : highest;  // Passes over NaN.
    }
    return highest == kNothing ? std::numeric_limits<float>::quiet_NaN() : highest;
  }

 private:
  /// A place between two voxels along one axis.
  struct Between {
    std::size_t offset, next;
    float fraction;

    CONESTREAM_HD float mix(float near, float far) const { return near + fraction * (far - near); }
  };

  /// A ray's progress along one axis.
  struct Across {
    float start, step;
    int last;
    std::size_t stride;

    CONESTREAM_HD Between at(int sample) const {
      const float place = std::min(std::max(start + sample * step, 0.0F), static_cast<float>(last));
      const int index = static_cast<int>(place);
      return {index * stride, index < last ? stride : 0, place - index};
    }
  };

  CONESTREAM_HD Across across(int axis, const Ray& ray) const {
    if (axis == 0) return {ray.start[0], rays.step[0], box.last[0], 1};
    if (axis == 1) return {ray.start[1], rays.step[1], box.last[1], voxels.row_step};
    return {ray.start[2], rays.step[2], box.last[2], voxels.slice_step};
  }
};

/// The first voxel of the mask on each ray, lit from the camera.
struct ShadedSurface {
  MaskLayout layout;
  const Word* words = nullptr;
  Box bounds;
  Rays rays;

  CONESTREAM_HD std::uint8_t operator()(int column, int row) const {
    const Ray ray = rays.through(column, row, bounds);
    for (int n = 0; n < ray.samples; ++n) {
      if (!is_inside(rays.point(ray, n))) continue;
      constexpr float kAmbient = 0.18F, kFarDimming = 0.35F;
      const Float3 hit = entry(ray, n);
      const float light = (kAmbient + (1 - kAmbient) * facing(hit)) * (1 - kFarDimming * rays.depth(hit, bounds));
      return static_cast<std::uint8_t>(1.5F + 254 * light);
    }
    return 0;
  }

 private:
  CONESTREAM_HD static Index3 nearest(Float3 point) {
    const auto round = [](float place) { return static_cast<int>(place + 1.5F) - 1; };  // For places above -1.5.
    return {round(point[0]), round(point[1]), round(point[2])};
  }

  CONESTREAM_HD bool is_inside(Float3 point) const { return layout.is_set(words, nearest(point)); }

  /// Where the ray enters the mask, within the step before its first sample inside.
  CONESTREAM_HD Float3 entry(const Ray& ray, int sample) const {
    float inside = sample;
    for (int parts = 2; parts <= 16; parts *= 2) {
      const float back = 1.0F / parts;
      if (is_inside(rays.point(ray, inside - back))) inside -= back;
    }
    return rays.point(ray, inside);
  }

  /// The cosine between the ray and the surface's normal. That is the gradient of the blurred mask, which hides the
  /// voxels' steps.
  CONESTREAM_HD float facing(Float3 hit) const {
    constexpr int kReach = 3;
    constexpr float kRadiusSquared = (kReach + 0.5F) * (kReach + 0.5F);
    const Index3 center = nearest(hit);
    Float3 inward{};
    for (int k = center[2] - kReach; k <= center[2] + kReach; ++k) {
      for (int j = center[1] - kReach; j <= center[1] + kReach; ++j) {
        for (int i = center[0] - kReach; i <= center[0] + kReach; ++i) {
          const Float3 offset{i - hit[0], j - hit[1], k - hit[2]};
          const float weight = kRadiusSquared - dot(offset, offset);
          if (weight > 0 && layout.is_set(words, {i, j, k})) inward = moved(inward, weight, offset);
        }
      }
    }
    const Float3 seen = rays.gradient_in_view(inward);
    const float length = std::sqrt(dot(seen, seen));
    return length > 0 ? std::abs(seen[2]) / length : 1;
  }
};

}  // namespace conestream
