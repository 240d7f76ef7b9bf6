#pragma once

#include <cmath>
#include <cstdlib>

#include "stages/steps/metal_steps.hpp"
#include "stages/steps/ray_model.hpp"

/// Refinement's steps on views.
namespace conestream {

/// Every `stride`th view of a stack.
struct ViewSubset {
  int first = 0, stride = 1;

  CONESTREAM_HD int operator[](int index) const { return first + index * stride; }
  int count_among(int views) const { return (views - first + stride - 1) / stride; }
};

struct MarkOpenPixels {
  Elements marks;
  OpenPixels open;

  Index3 extent() const { return marks.size; }
  CONESTREAM_HD void operator()(int column, int row, int view) const {
    marks(column, row, view) = open.has(column, row, view) ? 1 : 0;
  }
};

/// Turns a body's projections into its residuals. Shaded pixels get 0. Only `model` and `rays` must be set.
struct FindResiduals {
  RayModel model;
  Elements rays;  ///< The attenuation's line integrals, and then the residuals.
  Elements hardness;
  Elements more_attenuation;  ///< Of the part of the body that was not projected again.
  Elements more_hardness;     ///< Likewise, at any size.
  Elements lengths;           ///< The residuals are divided by these.
  float least_length = 0;
  MetalRays metal;
  float usual_variance = 0;  ///< Rays that are less certain than this count for less.
  Elements weights;  ///< Gets how much each ray counts, which is then left out of its residual. It may be `hardness`.
  ViewSubset views;

  Index3 extent() const { return {rays.size[0], rays.size[1], views.count_among(rays.size[2])}; }
  CONESTREAM_HD void operator()(int column, int row, int index) const {
    const int view = views[index];
    const bool is_open = model.open.has(column, row, view);
    const auto [residual, weight] = is_open ? compare(column, row, view) : Weighted{0, 0};
    const float length = lengths.exists() ? greater(lengths(column, row, view), least_length) : 1;
    if (weights.exists()) weights(column, row, view) = weight;
    rays(column, row, view) = residual * (weights.exists() ? 1 : weight) / length;
  }

  struct Weighted {
    float residual, weight;
  };

  CONESTREAM_HD Weighted compare(int column, int row, int view) const {
    const auto of = [&](const Elements& part) { return part.exists() ? part(column, row, view) : 0; };
    const MetalRays::Effect effect = metal.paths.exists() ? metal.at(column, row, view) : MetalRays::Effect{};
    const RayModel::Comparison ray =
        model.compare(column, row, view, of(rays) + of(more_attenuation) + effect.attenuation,
                      of(hardness) + more_hardness.stretched(column, row, view, rays.size));
    const float of_scatter = effect.per_scatter * ray.scatter_to_primary;
    const float variance = ray.variance + effect.variance + of_scatter * of_scatter;
    // Metal is dense, so it can bear far more noise than tissue before a ray must count for less.
    constexpr float kBearable = 0.35F;
    const float for_metal = metal.paths.exists() ? lesser(kBearable / sqrtf(ray.variance), 1) : 1;
    const float weight = usual_variance > 0 && variance > usual_variance ? sqrtf(usual_variance / variance) : 1;
    return {ray.residual * for_metal, lesser(weight / for_metal, 1)};
  }
};

/// The ramp filter would turn a step at the collimator's edge into a bright rim, so the last open value fades out.
struct FadeIntoShade {
  Elements residuals;
  OpenPixels open;
  float fade_pixels = 1;

  Index3 extent() const { return residuals.size; }
  CONESTREAM_HD void operator()(int column, int row, int view) const {
    if (open.has(column, row, view)) return;
    const int first = open.entry(OpenPixels::first_column, row, view),
              last = open.entry(OpenPixels::last_column, row, view);
    const int open_row = open.entry(OpenPixels::nearest_row, row, view);
    const int open_column = column < first ? first : column > last ? last : column;
    const auto away = static_cast<float>(abs(column - open_column) + abs(row - open_row));
    const bool is_near = away < fade_pixels && open.has(open_column, open_row, view);
    residuals(column, row, view) = is_near ? residuals(open_column, open_row, view) * (1 - away / fade_pixels) : 0;
  }
};

/// On a lattice of pixels: a difference of neighbours that is as noisy as one pixel, and that smooth anatomy hardly
/// shows in. Beside it goes their mean, or NaN if one of them is shaded.
struct SampleNoise {
  Elements measured;
  OpenPixels open;
  Elements differences, means;
  Index3 stride{};

  Index3 extent() const { return means.size; }
  CONESTREAM_HD void operator()(int i, int j, int k) const {
    const int column = i * stride[0] + stride[0] / 2, row = j * stride[1] + stride[1] / 2;
    const int view = k * stride[2] + stride[2] / 2, rows_reach = measured.size[1] < 3 ? 0 : 1;
    float difference = 0, sum = 0, squares = 0, count = 0;
    for (int down = -rows_reach; down <= rows_reach; ++down) {
      for (int right = -1; right <= 1; ++right) {
        const float weight = (down == 0 ? -2.0F : 1.0F) * (right == 0 ? -2.0F : 1.0F);
        const int x = clamp_index(column + right, measured.size[0]), y = clamp_index(row + down, measured.size[1]);
        const float value = open.has(x, y, view) ? measured(x, y, view) : NAN;
        difference += weight * value;
        squares += weight * weight;
        sum += value;
        ++count;
      }
    }
    differences(i, j, k) = difference / sqrtf(squares);
    means(i, j, k) = sum / count;
  }
};

/// Says by how much the model's scatter would change if the body were made to fit. A thicker body sends less scatter,
/// but it loses primary faster.
struct CompareSignals {
  RayModel model;
  Elements rays;      ///< The attenuation's line integrals, and then the logarithm of that change, times its weight.
  Elements hardness;  ///< Its line integrals, and then the weight.

  Index3 extent() const { return rays.size; }
  CONESTREAM_HD void operator()(int column, int row, int view) const {
    constexpr float kScatterPerPrimary = 0.65F;  // The ratio of their logarithms' changes.
    const float primary = expf(-model.predict(view, rays(column, row, view), hardness(column, row, view)).integral);
    const float scatter = model.scatter_at(column, row, view), share = scatter / (primary + scatter + 1e-20F);
    const float excess = -model.measured(column, row, view) - logf(primary + scatter + 1e-20F);
    const float weight = model.open.has(column, row, view) ? share * share : 0;
    rays(column, row, view) = weight * excess * kScatterPerPrimary / mix(1, kScatterPerPrimary, share);
    hardness(column, row, view) = weight;
  }
};

/// Applies what CompareSignals found, once both of its results are smoothed.
struct ScaleScatter {
  Elements scatter, weighted_changes, weights;

  Index3 extent() const { return scatter.size; }
  CONESTREAM_HD void operator()(int column, int row, int view) const {
    constexpr float kLeastWeight = 1e-4F, kMostChange = 3;
    const float change = weighted_changes(column, row, view) / (weights(column, row, view) + kLeastWeight);
    scatter(column, row, view) *= expf(lesser(greater(change, -kMostChange), kMostChange));
  }
};

}  // namespace conestream
